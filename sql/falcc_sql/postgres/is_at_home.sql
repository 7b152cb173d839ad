-- A public function calls this first, in planning, with the schema that it was deployed to and a mark
-- that is in its own text. Function bodies name their schema as text. If the caller has since been
-- moved or copied to another schema, those names could lead to another model, so it must fail.
CREATE OR REPLACE FUNCTION $name(
    falcc_schema pg_catalog.text, falcc_function pg_catalog.name, falcc_mark pg_catalog.text
)
RETURNS BOOLEAN LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$$$
BEGIN
    -- No function has the mark if a deployment has just replaced the caller, which is no fault.
    IF NOT (
        SELECT bool_or(pronamespace = to_regnamespace(falcc_schema))
        FROM pg_proc
        WHERE proname = falcc_function AND strpos(prosrc, falcc_mark) > 0
    ) THEN
        RAISE '% was deployed to the schema %, and has been moved.', falcc_function, falcc_schema
            USING HINT = 'Deploy the model again, in the schema where it is now.';
    END IF;
    -- Taking any lock makes a connection learn of the deployments that have committed.
    RETURN pg_relation_size('pg_am') IS NOT NULL;
END
$$$$;
