-- Up to four reasons for each unfavourable decision, strongest first.
CREATE OR REPLACE MACRO $explain(falcc_source, favorable := NULL) AS TABLE
SELECT
    COLUMNS(lambda falcc__name: NOT regexp_matches(falcc__name, '^falcc_(_|reason_[1-4]$$)')),
    $prediction AS falcc_prediction,
    $reasons
FROM ($rows) AS falcc__explained;
