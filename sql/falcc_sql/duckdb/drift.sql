-- How far the table, and each of its segments, has moved from the training rows.
CREATE OR REPLACE MACRO $drift(falcc_source, decision := NULL, "by" := NULL) AS TABLE
SELECT $columns FROM ($bins) WHERE is_main;
