#variable_conflict use_variable
DECLARE
    falcc__new record;
    falcc__entry $returned;
    falcc__latest record;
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
    SELECT ROW($logged)::$returned AS entry, $differing AS is_news, $digest AS digest
    INTO falcc__latest FROM $latest;
    IF NOT falcc__latest.is_news THEN
        RETURN falcc__latest.entry;
    END IF;
    -- A retry waits here for the call that it repeats, and then gives that call's entry.
    INSERT INTO $log AS logged ($columns, falcc_decided_at, falcc_digest)
    VALUES ($values, $now, falcc__latest.digest)
    ON CONFLICT (falcc_key, falcc_digest) DO NOTHING
    RETURNING $logged INTO falcc__entry;
    IF NOT FOUND THEN
        SELECT $logged INTO STRICT falcc__entry FROM $log AS logged
        WHERE logged.falcc_key = falcc__new.falcc_key AND logged.falcc_digest = falcc__latest.digest;
    END IF;
    RETURN falcc__entry;
END
