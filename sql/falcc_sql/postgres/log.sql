#variable_conflict use_variable
DECLARE
    falcc__new record;
    falcc__entry $returned;
    falcc__locks INTEGER := COALESCE(NULLIF(current_setting('falcc_db.locks', TRUE), ''), '0');
BEGIN
    PERFORM $at_home;
    $providing;
    -- One statement has one version, so the reasons are those of the decision.
    SELECT $keys, scored.*, $reasons INTO falcc__new
    FROM $score(falcc_row) AS scored, $explain(falcc_row, favorable) AS why;
    IF COALESCE(falcc__new.falcc_key, '') = '' THEN
        RAISE null_value_not_allowed USING MESSAGE = 'The key is missing, so nothing was logged.';
    END IF;
    IF pg_catalog.to_jsonb(falcc_row) ? falcc__new.falcc_key THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'The key is the name of a column, so nothing was logged.',
            HINT = 'Give its value, as in falcc_log(t, t.id).';
    END IF;
    -- A retry waits for the call that it repeats. A lock for every row of a large table would fill
    -- the server's table of locks.
    IF falcc__locks < 50 THEN
        PERFORM pg_catalog.set_config('falcc_db.locks', (falcc__locks + 1)::text, TRUE),
            pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtextextended(falcc__new.falcc_key, $seed));
    END IF;
    SELECT $logged INTO falcc__entry FROM $latest WHERE NOT ($differing);
    IF NOT FOUND THEN
        INSERT INTO $log AS logged ($columns, falcc_decided_at) VALUES ($values, $now)
        RETURNING $logged INTO STRICT falcc__entry;
    END IF;
    RETURN falcc__entry;
END
