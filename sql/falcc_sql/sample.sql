-- A seeded sample that keeps small groups whole. A row's weight is the inverse of its chance.
-- The hint, a comment to other engines, keeps Spark from shuffling the table.
SELECT /*+ BROADCAST(chances) */ numbered.*, 1 / falcc_chance AS falcc_weight
FROM (SELECT *, $row_number AS falcc_number FROM ($rows) AS falcc_rows) AS numbered
JOIN (
    SELECT $keys, LEAST(1, GREATEST($share, $whole / COUNT(*))) AS falcc_chance
    FROM ($rows) AS falcc_rows
    GROUP BY $keys
) AS chances ON $same_group
WHERE $fraction <= falcc_chance
ORDER BY falcc_number ASC;
