-- A seeded sample that keeps small groups whole. Training raises the chance of a row with a rare
-- missing value. The hint, a comment to other engines, keeps Spark from shuffling the table.
SELECT /*+ BROADCAST(sizes) */ $values, LEAST(1, $chance) AS falcc_chance
FROM (SELECT *, $row_number AS falcc_number FROM ($rows) AS falcc_rows) AS numbered
JOIN ($sizes) AS sizes ON $same_group
WHERE $fraction <= $chance
ORDER BY falcc_number ASC;
