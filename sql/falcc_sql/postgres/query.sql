-- The steps run beside each row, so a filter on the source's columns still comes first.
SELECT
    falcc_row.*,
    $outputs
FROM $source AS falcc_row
CROSS JOIN LATERAL ($steps OFFSET 0) AS falcc__scored;
