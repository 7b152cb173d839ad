-- Whether a value's type, or the type under its domain, is one of those named.
CREATE OR REPLACE FUNCTION $name(falcc_value anyelement, falcc_types pg_catalog.text[])
RETURNS BOOLEAN LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$$$
DECLARE
    base pg_type;
BEGIN
    SELECT * INTO base FROM pg_type WHERE oid = pg_typeof(falcc_value);
    WHILE base.typtype = 'd' LOOP
        SELECT * INTO base FROM pg_type WHERE oid = base.typbasetype;
    END LOOP;
    RETURN CASE base.typtype WHEN 'e' THEN 'anyenum' ELSE base.typname END COLLATE "C"
        = ANY (falcc_types);
END
$$$$;
