-- This replaces scalar.sql in a file format that cannot store typed parameters. Without them, two
-- overloads would both match a call with one row, so one macro serves both forms and both must bind.
CREATE OR REPLACE MACRO $name(falcc_row := NULL, falcc_untyped := 1) AS CASE
    WHEN abs(falcc_untyped) IS DISTINCT FROM 1 THEN error($misuse)
    WHEN typeof(falcc_row) = typeof(NULL) THEN $of_query
    ELSE $of_row
END;
