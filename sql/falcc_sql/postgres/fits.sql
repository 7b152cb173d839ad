BEGIN
    -- The planner would not inline for a view with costly columns, and cannot for a subquery.
    IF NOT $is_table(CASE WHEN FALSE THEN falcc_row END, FALSE) THEN RETURN FALSE; END IF;
    -- The JIT would compile the shortcut once for each partition.
    IF pg_catalog.current_setting('jit')::BOOLEAN
        AND NOT $is_table(CASE WHEN FALSE THEN falcc_row END, TRUE) THEN RETURN FALSE; END IF;
    -- A connection remembers the checks above and below. Reading the columns raises if they changed.
    RETURN ROW($columns) IS NULL
        AND $is_usual;
END
