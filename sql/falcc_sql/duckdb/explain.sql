-- Up to four reasons for each unfavourable decision, strongest first.
CREATE OR REPLACE MACRO $name(falcc_source, favorable := NULL) AS TABLE
$query;
