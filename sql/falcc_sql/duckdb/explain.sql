-- Up to four reasons for each unfavourable decision, strongest first.
CREATE OR REPLACE MACRO $name(falcc_source, favorable := NULL) AS TABLE
SELECT
    COLUMNS(lambda falcc__name: NOT starts_with(falcc__name, 'falcc__')),
    $outputs
FROM ($rows) AS falcc__explained$barrier;
