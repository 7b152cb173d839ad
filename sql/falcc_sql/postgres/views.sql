-- The views that create_view made for a model and that nobody has changed, with their tables.
SELECT DISTINCT
    made.oid::regclass::text,
    source.oid::regclass::text,
    COALESCE('WITH (' || array_to_string(made.reloptions, ', ') || ')', '')
FROM pg_class AS made
JOIN pg_rewrite ON ev_class = made.oid
JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
JOIN pg_class AS source ON refclassid = 'pg_class'::regclass AND refobjid = source.oid
WHERE rulename = '_RETURN' AND source.relkind <> 'c' AND source.oid NOT IN (made.oid, $serving::regclass)
    AND CASE WHEN starts_with(obj_description(made.oid, 'pg_class'), $mark)
        THEN obj_description(made.oid, 'pg_class') = $mark || md5(pg_get_viewdef(made.oid)) END;
