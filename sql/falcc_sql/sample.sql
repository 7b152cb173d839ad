-- A seeded sample that keeps small groups whole. A row's weight is the inverse of its chance,
-- which training raises for a row with a rare missing value.
-- The hint, a comment to other engines, keeps Spark from shuffling the table.
SELECT /*+ BROADCAST(chances) */ numbered.*, 1 / LEAST(1, GREATEST(falcc_chance, $least))
    AS falcc_weight
FROM (SELECT *, $row_number AS falcc_number FROM ($rows) AS falcc_rows) AS numbered
JOIN (
    SELECT $keys, GREATEST($share, $whole / COUNT(*)) AS falcc_chance
    FROM ($rows) AS falcc_rows
    GROUP BY $keys
) AS chances ON $same_group
WHERE $fraction <= GREATEST(falcc_chance, $least)
ORDER BY falcc_number ASC;
