-- Taking any lock makes a connection learn of the deployments that have committed.
CREATE OR REPLACE FUNCTION $name() RETURNS BOOLEAN LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$$$
BEGIN
    RETURN pg_catalog.pg_relation_size('pg_catalog.pg_am') IS NOT NULL;
END
$$$$;
