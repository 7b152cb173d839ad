-- A function cannot change its type in place. If the label's type has changed, make the function
-- anew with the same grants. The statements that follow give it its body.
DECLARE
    stale record;
    granted record;
BEGIN
    FOR stale IN
        SELECT signature, returned, proacl
        FROM (VALUES
        $wanted
        ) AS wanted (signature, returned)
        JOIN pg_proc ON oid = to_regprocedure(signature) AND prorettype <> to_regtype(returned)
    LOOP
        BEGIN
            EXECUTE format('DROP FUNCTION %s', stale.signature);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            RAISE 'The decisions of this version have another type, but views depend on %.',
                stale.signature
                USING HINT = 'Drop them first, or train on a label of the serving version''s type.';
        END;
        EXECUTE format(
            'CREATE FUNCTION %s RETURNS %s LANGUAGE sql AS %L',
            stale.signature, stale.returned, 'SELECT NULL::' || stale.returned
        );
        CONTINUE WHEN stale.proacl IS NULL;
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', stale.signature);
        FOR granted IN SELECT * FROM aclexplode(stale.proacl) LOOP
            EXECUTE format(
                'GRANT EXECUTE ON FUNCTION %s TO %s %s',
                stale.signature,
                CASE granted.grantee WHEN 0 THEN 'PUBLIC' ELSE granted.grantee::regrole::text END,
                CASE WHEN granted.is_grantable THEN 'WITH GRANT OPTION' END
            );
        END LOOP;
    END LOOP;
END
