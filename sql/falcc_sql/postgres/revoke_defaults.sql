-- Take back what ALTER DEFAULT PRIVILEGES gives to other roles on these tables or sequences.
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT DISTINCT held.privilege_type, held.grantee, ours.oid::pg_catalog.regclass AS name
        FROM pg_catalog.pg_class AS ours
        JOIN pg_catalog.pg_default_acl
            ON defaclrole = relowner AND defaclnamespace IN (0, relnamespace)
            AND defaclobjtype = relkind
        CROSS JOIN pg_catalog.aclexplode(defaclacl) AS usual
        JOIN pg_catalog.aclexplode(relacl) AS held USING (grantee, privilege_type)
        WHERE ours.oid IN (SELECT pg_catalog.to_regclass(pg_catalog.unnest(ARRAY[$names])))
            AND held.grantee <> relowner AND held.privilege_type <> $kept
            AND pg_catalog.pg_has_role(relowner, 'USAGE')
    LOOP
        EXECUTE pg_catalog.format(
            'REVOKE %s ON %s FROM %s CASCADE', given.privilege_type, given.name,
            CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::pg_catalog.regrole::text END
        );
    END LOOP;
END
