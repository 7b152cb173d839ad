-- The scores at which the running total of the weights reaches each share of the whole.
SELECT $quantiles
FROM (
    SELECT
        score,
        SUM(weight_sum) OVER (ORDER BY score ASC ROWS UNBOUNDED PRECEDING) AS reached,
        SUM(weight_sum) OVER () AS total
    FROM ($counts) AS falcc__counts
    WHERE score IS NOT NULL
) AS falcc__running;
