-- Whether the caller's search_path leaves alone every operator and function that a decision uses.
-- It is IMMUTABLE so that it runs once per plan, and a change of search_path makes a new plan.
CREATE OR REPLACE FUNCTION $name() RETURNS BOOLEAN LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN NOT EXISTS (
    SELECT FROM pg_operator
    WHERE oid >= 16384  -- Those below are built in.
        AND oprname IN ('+', '-', '*', '/', '%', '=', '<>', '<', '<=', '>', '>=', '->>', '||')
        AND oprleft < 16384 AND oprright < 16384
        AND NOT (oprname = '%' AND oprleft = 'text'::regtype)  -- That of pg_trgm is harmless.
        AND pg_operator_is_visible(oid)
) AND NOT EXISTS (
    SELECT FROM pg_proc
    WHERE oid >= 16384
        AND proname IN ('abs', 'btrim', 'floor', 'lower', 'substr', 'width_bucket')
        AND pg_function_is_visible(oid)
);
