-- Whether a row is that of a table, and with `falcc_alone` of one that has no partitions or heirs.
CREATE OR REPLACE FUNCTION $name(falcc_row anyelement, falcc_alone BOOLEAN)
RETURNS BOOLEAN LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$$$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_type
        JOIN pg_class ON pg_class.oid = typrelid
        WHERE pg_type.oid = pg_typeof(falcc_row)
            AND relkind IN ('r', 'p', 'm', 'f')
            AND NOT (falcc_alone AND relhassubclass)
    );
END
$$$$;
