-- Test each group against the others of its comparison. A small group with a lucky rate could hide
-- a gap between two large ones, so every group that may be the reference is tried.
SELECT
    comparison,
    group_key,
    MIN(p_value) FILTER (WHERE to_reference) AS p_value,
    BOOL_OR(p_value <= risk) FILTER (WHERE to_reference) AS beyond_chance,
    BOOL_OR(p_value <= risk AND is_large) AS fails
FROM (
    -- This is Fisher's exact test, as twice the smaller tail. The terms that lie over eight
    -- standard deviations further out add nothing.
    SELECT *, LEAST(1, 2 * list_sum(list_transform(
        range(GREATEST(0, chosen - other_n, low_k - 10 - CAST(4 * SQRT(low_n) AS BIGINT)), low_k + 1),
        lambda falcc__k: EXP(
            ways - LGAMMA(falcc__k + 1) - LGAMMA(low_n - falcc__k + 1)
            - LGAMMA(chosen - falcc__k + 1) - LGAMMA(other_n - chosen + falcc__k + 1)
        )
    ))) AS p_value
    FROM (
        SELECT
            a.comparison,
            a.group_key,
            a.risk,
            b.is_reference AS to_reference,
            -- The last digit of a rate must not decide a gap that lies just on a limit.
            a.rate < $threshold * b.rate - 1e-12
                OR (1 - a.rate >= 2 * (1 - b.rate) - 1e-12 AND b.rate - a.rate >= 0.01 - 1e-12)
                AS is_large,
            CAST(ROUND(CASE WHEN a.rate < b.rate THEN a.n ELSE b.n END) AS BIGINT) AS low_n,
            CAST(ROUND(CASE WHEN a.rate < b.rate THEN b.n ELSE a.n END) AS BIGINT) AS other_n,
            CAST(ROUND(low_n * LEAST(a.rate, b.rate)) AS BIGINT) AS low_k,
            low_k + CAST(ROUND(other_n * GREATEST(a.rate, b.rate)) AS BIGINT) AS chosen,
            LGAMMA(low_n + 1) + LGAMMA(other_n + 1) + LGAMMA(chosen + 1)
                + LGAMMA(low_n + other_n - chosen + 1) - LGAMMA(low_n + other_n + 1) AS ways
        FROM $groups AS a
        JOIN $groups AS b ON a.comparison = b.comparison AND a.group_key <> b.group_key
        WHERE b.may_be_reference
    )
    WHERE to_reference OR is_large
)
GROUP BY comparison, group_key;
