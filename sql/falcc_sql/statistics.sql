-- An audit's figures, from counts of people. Region -1 stands for the whole table.
WITH falcc__counts AS MATERIALIZED ($counts),

-- "Good" is the favourable decision or, until someone says which that is, the label's second value.
falcc__settings AS (
    SELECT *, COALESCE(stated, 1) AS good
    FROM (SELECT $favorable AS stated, $threshold AS bar, 1 - $confidence AS risk) AS given
),

falcc__regions (region, description) AS (VALUES $regions),

-- Each count once for everyone, once for each attribute, and once for their crossing. An unknown
-- group has the key ''.
falcc__cells AS (
    SELECT
        cells.*,
        CASE WHEN decided_as = good THEN 1 WHEN decided_as <> good THEN 0 END AS given_good,
        CASE WHEN turned_out = good THEN 1 WHEN turned_out <> good THEN 0 END AS truly_good
    FROM ($cells) AS cells
    CROSS JOIN falcc__settings
),

falcc__groups AS (
    SELECT place, attribute, group_key, group_name FROM falcc__cells
    UNION
    VALUES $expected_groups
),

-- Every group is listed in every region, even where it has nobody.
falcc__tallies AS (
    SELECT
        r.region, r.description, g.place, g.attribute, g.group_key, g.group_name,
        COUNT(people) > 0 AS is_counted,
        COALESCE(SUM(people), 0) AS people,
        COALESCE(SUM(people) FILTER (WHERE given_good IS NOT NULL), 0) AS decided,
        COALESCE(SUM(people * given_good), 0) AS selected,
        COALESCE(SUM(people * given_good * truly_good), 0) AS tp,
        COALESCE(SUM(people * given_good * (1 - truly_good)), 0) AS fp,
        COALESCE(SUM(people * (1 - given_good) * truly_good), 0) AS fn,
        COALESCE(SUM(people * (1 - given_good) * (1 - truly_good)), 0) AS tn
    FROM falcc__regions AS r
    CROSS JOIN falcc__groups AS g
    LEFT JOIN (
        SELECT region AS counted_in, * FROM falcc__cells
        UNION ALL
        SELECT -1, * FROM falcc__cells
    ) AS c ON c.counted_in = r.region AND c.place = g.place AND c.group_key = g.group_key
    GROUP BY r.region, r.description, g.place, g.attribute, g.group_key, g.group_name
),

falcc__rates AS (
    SELECT
        *,
        place > 0 AND group_key <> '' AND decided >= $fewest AS is_compared,
        1e0 * selected / NULLIF(decided, 0) AS rate,
        1e0 * tp / NULLIF(tp + fn, 0) AS tpr,
        1e0 * fp / NULLIF(fp + tn, 0) AS fpr,
        1e0 * fp / NULLIF(fp + fn, 0) AS fp_share
    FROM falcc__tallies
),

-- The same rates for all the groups of a comparison together.
falcc__pooled AS (
    SELECT
        region,
        place,
        COUNT(*) AS compared,
        MAX(rate) AS highest,
        MAX(1e0 * decided / people) AS most_decided,
        1e0 * SUM(selected) / SUM(decided) AS all_rate,
        1e0 * SUM(tp) / NULLIF(SUM(tp + fn), 0) AS all_tpr,
        1e0 * SUM(fp) / NULLIF(SUM(fp + tn), 0) AS all_fpr,
        1e0 * SUM(fp) / NULLIF(SUM(fp + fn), 0) AS all_fp_share
    FROM falcc__rates
    WHERE is_compared
    GROUP BY region, place
    HAVING COUNT(*) > 1
),

-- The FALCC paper's Table 3: the mean distance of the groups' rates from everyone's.
falcc__biases AS (
    SELECT
        region,
        place,
        AVG(ABS(rate - all_rate)) AS rate_gap,
        CASE WHEN COUNT(tpr) > 1 THEN AVG(ABS(tpr - all_tpr)) END AS tpr_gap,
        CASE WHEN COUNT(fpr) > 1 THEN AVG(ABS(fpr - all_fpr)) END AS fpr_gap,
        CASE WHEN COUNT(fp_share) > 1 THEN AVG(ABS(fp_share - all_fp_share)) END AS fp_share_gap
    FROM falcc__rates
    JOIN falcc__pooled USING (region, place)
    WHERE is_compared
    GROUP BY region, place
),

-- An audit compares many pairs of groups, and some would differ by chance. So the risk of error is
-- shared out: half among the pairs of the whole table, and half among those of the regions.
falcc__tails AS (
    SELECT
        r.*,
        SQRT(-2 * LN(risk / 2)) AS t_rate,
        SQRT(-2 * LN(risk / 2 / SUM(
            CASE WHEN is_compared THEN compared - 1 END
        ) OVER (PARTITION BY region < 0))) AS t_ratio
    FROM falcc__rates AS r
    LEFT JOIN falcc__pooled USING (region, place)
    CROSS JOIN falcc__settings
),

-- The normal quantile of each tail, by a rational approximation that is within 0.0005.
falcc__quantiles AS (
    SELECT
        *,
        NULLIF(1e0 * decided, 0) AS n,
        t_rate - (2.515517 + t_rate * (0.802853 + t_rate * 0.010328))
            / (1 + t_rate * (1.432788 + t_rate * (0.189269 + t_rate * 0.001308))) AS z,
        t_ratio - (2.515517 + t_ratio * (0.802853 + t_ratio * 0.010328))
            / (1 + t_ratio * (1.432788 + t_ratio * (0.189269 + t_ratio * 0.001308))) AS w
    FROM falcc__tails
),

-- A rate alone gets Wilson's interval.
falcc__intervals AS (
    SELECT
        *,
        (selected + z * z / 2) / (n + z * z) AS centre,
        z * SQRT(selected * (1 - rate) + z * z / 4) / (n + z * z) AS reach,
        (selected + w * w / 2) / (n + w * w) AS wide_centre
    FROM falcc__quantiles
),

-- Ratios are built from Agresti and Coull's, widened by half a person. With Wilson's, one approval
-- in a group of ten would raise false alarms in regions where few are approved.
falcc__sides AS (
    SELECT
        region, place, group_key, group_name, decided, rate,
        rate * rate - POWER(rate - GREATEST(wide_centre - wide_reach, 0), 2) AS below,
        rate * rate - POWER(LEAST(wide_centre + wide_reach, 1) - rate, 2) AS above
    FROM (
        SELECT *, w * SQRT(wide_centre * (1 - wide_centre) / (n + w * w)) + 0.5 / n AS wide_reach
        FROM falcc__intervals
        WHERE is_compared
    ) AS widened
),

-- The limits of a ratio come from those of its two rates, by the method of variance estimates
-- recovery. Any other group may truly be the highest, so the least limit against them all counts.
falcc__ratios AS (
    SELECT
        a.region,
        a.place,
        a.group_key,
        LEAST(1, MIN(CASE WHEN a.below <= 0 THEN 0 ELSE a.below / (
            a.rate * b.rate + SQRT(GREATEST(POWER(a.rate * b.rate, 2) - a.below * b.above, 0))
        ) END)) AS low,
        LEAST(1, MIN(CASE WHEN b.below <= 0 THEN 1 ELSE (
            a.rate * b.rate + SQRT(GREATEST(POWER(a.rate * b.rate, 2) - a.above * b.below, 0))
        ) / b.below END)) AS high
    FROM falcc__sides AS a
    JOIN falcc__sides AS b ON a.region = b.region AND a.place = b.place
    JOIN falcc__pooled AS p ON a.region = p.region AND a.place = p.place
    CROSS JOIN falcc__settings
    WHERE a.group_key <> b.group_key AND highest > 0 AND stated IS NOT NULL
    GROUP BY a.region, a.place, a.group_key
),

falcc__references AS (
    SELECT DISTINCT
        region,
        place,
        FIRST_VALUE(group_name) OVER (
            PARTITION BY region, place ORDER BY rate DESC, decided DESC, group_key ASC
        ) AS reference_group
    FROM falcc__sides
    JOIN falcc__ratios USING (region, place, group_key)
)

SELECT
    NULLIF(region, -1) AS region,
    description,
    attribute,
    group_name,
    CAST(people AS BIGINT) AS people,
    CAST(people - decided AS BIGINT) AS no_decision,
    CAST(selected AS BIGINT) AS selected,
    rate,
    CASE WHEN decided > 0 THEN GREATEST(0, LEAST(rate, centre - reach)) END AS rate_low,
    CASE WHEN decided > 0 THEN LEAST(1, GREATEST(rate, centre + reach)) END AS rate_high,
    reference_group,
    CASE WHEN low IS NOT NULL THEN rate / highest END AS impact_ratio,
    low AS ratio_low,
    high AS ratio_high,
    CASE
        WHEN place = 0 OR group_key = '' THEN NULL
        WHEN stated IS NULL THEN 'favorable value needed'
        WHEN low IS NULL THEN 'too little data'
        WHEN high < bar THEN 'fail'
        -- Giving a group no decision more often than the others can harm it as much as declining.
        WHEN low * decided / people / most_decided >= bar THEN 'pass'
        ELSE 'inconclusive'
    END AS verdict,
    $good_value AS rate_of,
    CASE WHEN stated IS NOT NULL THEN $good_value END AS favorable_value,
    CASE WHEN $has_outcomes THEN CAST(tp + fp + fn + tn AS BIGINT) END AS with_outcome,
    1e0 * (tp + tn) / NULLIF(tp + fp + fn + tn, 0) AS accuracy,
    tpr AS true_positive_rate,
    fpr AS false_positive_rate,
    1e0 * fn / NULLIF(tp + fn, 0) AS false_negative_rate,
    CASE WHEN $has_outcomes AND (tpr IS NULL OR fpr IS NULL) THEN 'too little data' END
        AS error_rates_note,
    rate_gap AS demographic_parity,
    (tpr_gap + fpr_gap) / 2 AS equalized_odds,
    CASE WHEN stated IS NOT NULL THEN tpr_gap END AS equal_opportunity,
    fp_share_gap AS treatment_equality,
    2 * all_rate * (1 - all_rate) AS consistency,
    $version AS version
FROM falcc__intervals
LEFT JOIN falcc__pooled USING (region, place)
LEFT JOIN falcc__biases USING (region, place)
LEFT JOIN falcc__references USING (region, place)
LEFT JOIN falcc__ratios USING (region, place, group_key)
CROSS JOIN falcc__settings
WHERE region < 0 OR group_key <> '' OR is_counted
ORDER BY region ASC NULLS FIRST, place ASC, group_key = '' ASC, group_name ASC, group_key ASC;
