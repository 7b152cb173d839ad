-- A table's columns, each with the type under any domains, and an enum's values.
WITH RECURSIVE typed (attnum, attname, type, modifier) AS (
    SELECT attnum, attname, atttypid, atttypmod
    FROM pg_catalog.pg_attribute
    WHERE attrelid = $table::pg_catalog.regclass AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, attname, typbasetype, typtypmod
    FROM typed
    JOIN pg_catalog.pg_type ON oid = type AND typtype = 'd'
)
SELECT
    attname,
    CASE typtype WHEN 'e' THEN 'anyenum' ELSE typname END,
    pg_catalog.format_type(type, modifier),
    ARRAY(SELECT enumlabel FROM pg_catalog.pg_enum WHERE enumtypid = type ORDER BY enumsortorder)
FROM typed
JOIN pg_catalog.pg_type ON oid = type AND typtype <> 'd'
ORDER BY attnum;
