-- The functions, row types and tables with a model's prefix, in an order in which they can be dropped.
SELECT substr(name, length($prefix) + 1), kind || ' ' || in_full, definition, owner::regrole::text
FROM (
    SELECT proname::text, 1, 'FUNCTION', oid::regprocedure::text, pg_get_functiondef(oid), proowner
    FROM pg_catalog.pg_proc
    WHERE pronamespace = to_regnamespace($schema) AND prokind = 'f' AND starts_with(proname, $prefix)
    UNION ALL
    SELECT relname, 2, CASE relkind WHEN 'c' THEN 'TYPE' ELSE 'TABLE' END, oid::regclass::text, '', relowner
    FROM pg_catalog.pg_class
    WHERE relnamespace = to_regnamespace($schema) AND relkind IN ('c', 'r') AND starts_with(relname, $prefix)
) AS objects (name, turn, kind, in_full, definition, owner)
ORDER BY turn, name;
