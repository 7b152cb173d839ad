BEGIN
    -- The planner would not inline for a view with costly columns, and cannot for a subquery.
    IF NOT $is_table(CASE WHEN FALSE THEN falcc_row END, FALSE) THEN RETURN FALSE; END IF;
    -- The JIT would compile the shortcut once for each partition.
    IF pg_catalog.current_setting('jit')::BOOLEAN
        AND NOT $is_table(CASE WHEN FALSE THEN falcc_row END, TRUE) THEN RETURN FALSE; END IF;
    -- A connection remembers these checks. Reading the columns raises if they have changed since.
    RETURN ROW($columns) IS NULL
        AND $is_usual;
END
