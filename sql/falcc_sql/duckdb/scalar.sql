-- The online phase compiled into one expression, in both call forms.
--
-- DuckDB reads f(*) as f(). It binds a macro's free names in the caller's query, by name, once the
-- body has met a parameter with no type: that is what falcc_untyped is for. The typed parameter
-- keeps a call with one row from matching this form too.
CREATE OR REPLACE MACRO $name
(falcc_row) AS $of_row,
(falcc_typed INTEGER := 2147483647, falcc_untyped := 1) AS CASE
    WHEN abs(falcc_untyped) IS DISTINCT FROM 1 OR falcc_typed IS DISTINCT FROM 2147483647
        THEN error($misuse)
    ELSE $of_query
END;
