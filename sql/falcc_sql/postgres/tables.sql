-- Every table and view of the users, and whether its name alone finds it.
SELECT nspname, relname, pg_catalog.pg_table_is_visible(listed.oid)
FROM pg_catalog.pg_class AS listed
JOIN pg_catalog.pg_namespace AS place ON place.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema')
ORDER BY relname, nspname;
