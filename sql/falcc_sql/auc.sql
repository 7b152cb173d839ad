-- For each group, the chance that a person with the good outcome has a higher score than a person
-- with another. A tie counts as half.
SELECT $keys, SUM(good * (bad_so_far - bad / 2)) / NULLIF(SUM(good) * SUM(bad), 0) AS auc
FROM (
    SELECT
        *,
        SUM(bad) OVER (PARTITION BY $keys ORDER BY score ASC ROWS UNBOUNDED PRECEDING) AS bad_so_far
    FROM (
        SELECT
            $keys,
            score,
            SUM(weight_sum * turned_out) AS good,
            SUM(weight_sum * (1 - turned_out)) AS bad
        FROM ($counts) AS falcc__counts
        WHERE score IS NOT NULL AND turned_out IS NOT NULL
        GROUP BY $keys, score
    ) AS falcc__by_score
) AS falcc__running
GROUP BY $keys;
