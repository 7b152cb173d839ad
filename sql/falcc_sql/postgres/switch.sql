-- The planner looks up each call in turn, and a deployment may commit between two of them. So a
-- statement whose snapshot still shows the earlier release gets that one, in all its calls. Since
-- its plan may be kept for later, the plan does so only in the transaction that made it.
DECLARE
    earlier text := (SELECT tag FROM $serving WHERE decides_in = $decides_in);
    earlier_function text;
    pair text;
    form record;
    definition CONSTANT text := 'CREATE OR REPLACE FUNCTION %s(%s) RETURNS %s'
        ' PARALLEL SAFE LANGUAGE sql STABLE AS %L; GRANT EXECUTE ON FUNCTION %1$$s TO PUBLIC';
BEGIN
    FOR form IN SELECT * FROM (VALUES
        $forms
    ) AS forms (switch, later_function, stem, parameters, arguments, returned) LOOP
        earlier_function := $schema || '.' || quote_ident(form.stem || COALESCE(earlier, ''));
        IF to_regproc(earlier_function) IS NULL THEN
            earlier_function := form.later_function;
        END IF;
        -- Its name stands for this body for good, so parallel workers cannot find another.
        pair := left(encode(sha256(convert_to(earlier_function || $tag, 'UTF8')), 'hex'), 12);
        pair := $schema || '.' || quote_ident(form.stem || pair);
        EXECUTE format(
            definition, pair, form.parameters || ', falcc_then pg_catalog.timestamptz',
            form.returned,
            format(
                'SELECT CASE WHEN falcc_then OPERATOR(pg_catalog.=) pg_catalog.now()'
                ' THEN %s(%s) ELSE %s(%2$$s) END',
                earlier_function, form.arguments, form.later_function
            )
        );
        EXECUTE format(
            definition, form.switch, form.parameters, form.returned,
            format(
                'SELECT %s(%s, %s(%L))',
                pair, form.arguments, $now_if_serving, NULLIF(earlier, $tag)
            )
        );
    END LOOP;
    DELETE FROM $serving;
    INSERT INTO $serving VALUES ($tag, $decides_in);
END
