-- An audit's figures, from the rows of tallies.sql. The groups of one slicing, in one segment and
-- region, are compared with each other.
WITH falcc__tallies AS MATERIALIZED ($tallies),

falcc__settings AS (SELECT $favorable AS stated, $threshold AS bar, 1 - $confidence AS risk),

falcc__regions (region, description) AS (VALUES $regions),

-- A reference is written as a value, such as White, or with its column, such as race=White.
falcc__named AS (
    SELECT
        *,
        DENSE_RANK() OVER (ORDER BY segment ASC, region ASC, slicing ASC) AS comparison,
        list_transform(group_key, lambda falcc__value, falcc__n: [
            lower(falcc__value), lower(names[falcc__n] || '=' || falcc__value)
        ]) AS spellings,
        COALESCE(list_bool_and(list_transform(
            spellings, lambda falcc__ways: list_has_any(falcc__ways, wanted)
        )), FALSE) AS is_named,
        CASE
            WHEN slicing = 0 THEN $everyone
            WHEN group_key = [] THEN $unknown
            ELSE array_to_string(group_key, ', ')
        END AS group_name,
        -- Errors cannot be counted if one decision leads to an outcome under a tenth as often as the
        -- other does. Nor can their rates, if the table has outcomes for only one.
        10 * LEAST((fn + tn) * rate, (tp + fp) * (1 - rate))
            < GREATEST((fn + tn) * rate, (tp + fp) * (1 - rate)) AS is_skewed,
        is_skewed OR (tp + fp + fn + tn > 0 AND LEAST(MAX(fn + tn) OVER (), MAX(tp + fp) OVER ()) = 0)
            AS is_one_sided
    FROM falcc__tallies
    CROSS JOIN (SELECT list_transform($references, lambda falcc__given: lower(falcc__given)) AS wanted)
),

falcc__misnamed AS (
    SELECT MIN(CASE
        WHEN matches = 0 THEN 'The reference ' || given || ' is no group of these rows.'
        WHEN matches > 1 THEN 'The reference ' || given || ' is a value of several columns.'
            || ' Say which, as in COLUMN=' || given || '.'
    END) AS complaint
    FROM (
        SELECT given, COUNT(DISTINCT slicing) AS matches
        FROM (SELECT unnest($references) AS given)
        LEFT JOIN falcc__named ON len(group_key) = 1 AND list_contains(spellings[1], lower(given))
        GROUP BY given
    )
),

falcc__rates AS (
    SELECT
        *,
        group_key <> [] AND COALESCE(n, 0) >= $fewest AS is_compared,
        BOOL_OR(is_named) OVER (PARTITION BY comparison) AS has_named,
        CASE WHEN has_named THEN is_named ELSE people >= LEAST(
            $small_share * SUM(people) OVER (PARTITION BY comparison),
            MAX(people) FILTER (WHERE is_compared) OVER (PARTITION BY comparison)
        ) END AS may_be_reference,
        CASE WHEN COUNT(*) FILTER (WHERE is_named) OVER (PARTITION BY comparison) > 1
            THEN 'Name only one reference for ' || attribute || '.'
        END AS complaint,
        CASE WHEN NOT is_one_sided THEN tp / NULLIF(tp + fn, 0) END AS tpr,
        CASE WHEN NOT is_one_sided THEN fp / NULLIF(fp + tn, 0) END AS fpr,
        CASE WHEN NOT is_one_sided THEN fp / NULLIF(fp + fn, 0) END AS fp_share
    FROM falcc__named
),

-- The same rates for all the groups of a comparison together, and the rate of its reference.
falcc__pooled AS (
    SELECT
        comparison,
        COUNT(*) AS compared,
        MAX(rate) FILTER (WHERE may_be_reference) AS reference_rate,
        FIRST(group_name ORDER BY may_be_reference DESC, rate DESC, decided DESC, group_key ASC)
            AS reference_name,
        MAX(1e0 * decided / people) AS most_decided,
        SUM(size * rate ORDER BY group_key ASC) / SUM(size) AS all_rate,
        SUM(tp) FILTER (WHERE tpr >= 0) / SUM(tp + fn) FILTER (WHERE tpr >= 0) AS all_tpr,
        SUM(fp) FILTER (WHERE fpr >= 0) / SUM(fp + tn) FILTER (WHERE fpr >= 0) AS all_fpr,
        SUM(fp) FILTER (WHERE fp_share >= 0) / SUM(fp + fn) FILTER (WHERE fp_share >= 0)
            AS all_fp_share
    FROM falcc__rates
    WHERE is_compared
    GROUP BY comparison
    HAVING COUNT(*) > 1
),

-- The FALCC paper's Table 3: the mean distance of the groups' rates from everyone's. Adding in one
-- order keeps the last digit the same from run to run.
falcc__biases AS (
    SELECT
        comparison,
        AVG(ABS(rate - all_rate) ORDER BY group_key ASC) AS rate_gap,
        CASE WHEN COUNT(tpr) > 1 THEN AVG(ABS(tpr - all_tpr) ORDER BY group_key ASC) END AS tpr_gap,
        CASE WHEN COUNT(fpr) > 1 THEN AVG(ABS(fpr - all_fpr) ORDER BY group_key ASC) END AS fpr_gap,
        CASE WHEN COUNT(fp_share) > 1
            THEN AVG(ABS(fp_share - all_fp_share) ORDER BY group_key ASC)
        END AS fp_share_gap
    FROM falcc__rates
    JOIN falcc__pooled USING (comparison)
    WHERE is_compared
    GROUP BY comparison
),

-- In the whole table, the risk of a false alarm is divided among the ways to group people, and
-- then among the pairs of groups.
falcc__overall AS MATERIALIZED (
    SELECT
        comparison, group_key, rate, n, may_be_reference,
        group_name = reference_name AS is_reference,
        risk / COUNT(DISTINCT comparison) OVER ()
            / CASE WHEN has_named THEN compared - 1 ELSE compared * (compared - 1) / 2 END AS risk
    FROM falcc__rates
    JOIN falcc__pooled USING (comparison)
    CROSS JOIN falcc__settings
    WHERE is_compared AND segment = '' AND region < 0 AND stated IS NOT NULL
),

falcc__impacts AS ($impacts),

-- The ratios' intervals hold all together. Their risk of error is divided evenly between the whole
-- table, its regions, the segments and their regions. Each of these parts then divides its share
-- among the limits of its pairs.
falcc__tails AS (
    SELECT
        r.*,
        SQRT(-2 * LN(risk / 2)) AS t_rate,
        SQRT(-2 * LN(
            risk / CASE WHEN MAX(segment) OVER () = '' THEN 2 ELSE 4 END / GREATEST(1, SUM(CASE
                WHEN NOT is_compared OR is_named THEN 0 WHEN has_named THEN 2 ELSE compared - 1
            END) OVER (PARTITION BY segment = '', region < 0))
        )) AS t_ratio
    FROM falcc__rates AS r
    LEFT JOIN falcc__pooled USING (comparison)
    CROSS JOIN falcc__settings
),

-- The normal quantile of each tail, by a rational approximation that is within 0.0005.
falcc__quantiles AS (
    SELECT
        *,
        t_rate - (2.515517 + t_rate * (0.802853 + t_rate * 0.010328))
            / (1 + t_rate * (1.432788 + t_rate * (0.189269 + t_rate * 0.001308))) AS z,
        t_ratio - (2.515517 + t_ratio * (0.802853 + t_ratio * 0.010328))
            / (1 + t_ratio * (1.432788 + t_ratio * (0.189269 + t_ratio * 0.001308))) AS w
    FROM falcc__tails
),

-- A rate alone gets Wilson's interval. Ratios are built from Agresti and Coull's, widened by half
-- a person. With Wilson's, one approval in a group of ten would raise false alarms in regions where
-- few are approved.
falcc__intervals AS (
    SELECT
        *,
        (n * rate + z * z / 2) / (n + z * z) AS centre,
        z * SQRT(n * rate * (1 - rate) + z * z / 4) / (n + z * z) AS reach,
        (ratio_n * rate + w * w / 2) / (ratio_n + w * w) AS wide_centre,
        w * SQRT(wide_centre * (1 - wide_centre) / (ratio_n + w * w)) + 0.5 / ratio_n AS wide_reach
    FROM falcc__quantiles
),

falcc__sides AS (
    SELECT
        comparison, group_key, rate, may_be_reference,
        rate * rate - POWER(rate - GREATEST(wide_centre - wide_reach, 0), 2) AS below,
        rate * rate - POWER(LEAST(wide_centre + wide_reach, 1) - rate, 2) AS above
    FROM falcc__intervals
    WHERE is_compared
),

-- The limits of a ratio come from those of its two rates, by the method of variance estimates
-- recovery. Unless a reference is named, any group that is large enough may truly be the highest,
-- the group itself included. So the least limit against them all counts.
falcc__ratios AS (
    SELECT
        a.comparison,
        a.group_key,
        MIN(CASE WHEN a.group_key = b.group_key THEN 1 WHEN a.below <= 0 THEN 0 ELSE a.below / (
            a.rate * b.rate + SQRT(GREATEST(POWER(a.rate * b.rate, 2) - a.below * b.above, 0))
        ) END) AS low,
        MIN(CASE WHEN a.group_key = b.group_key THEN 1 WHEN b.below <= 0 THEN 'inf'::DOUBLE ELSE (
            a.rate * b.rate + SQRT(GREATEST(POWER(a.rate * b.rate, 2) - a.above * b.below, 0))
        ) / b.below END) AS high
    FROM falcc__sides AS a
    JOIN falcc__sides AS b ON a.comparison = b.comparison
    JOIN falcc__pooled AS p ON a.comparison = p.comparison
    CROSS JOIN falcc__settings
    WHERE b.may_be_reference AND reference_rate > 0 AND stated IS NOT NULL
    GROUP BY a.comparison, a.group_key
)

SELECT
    CAST(NULLIF(region, -1) AS INTEGER) AS region,
    description,
    attribute,
    group_name,
    CAST(people AS BIGINT) AS people,
    CAST(people - decided AS BIGINT) AS no_decision,
    CAST(selected AS BIGINT) AS selected,
    rate,
    CASE WHEN n > 0 THEN GREATEST(0, LEAST(rate, centre - reach)) END AS rate_low,
    CASE WHEN n > 0 THEN LEAST(1, GREATEST(rate, centre + reach)) END AS rate_high,
    CASE WHEN reference_rate > 0 AND stated IS NOT NULL THEN reference_name END AS reference_group,
    CASE WHEN low IS NOT NULL THEN rate / reference_rate END AS impact_ratio,
    low AS ratio_low,
    high AS ratio_high,
    CASE
        WHEN group_key = [] THEN NULL
        WHEN stated IS NULL THEN 'favorable value needed'
        WHEN low IS NULL THEN 'too little data'
        WHEN COALESCE(fails, high < bar) THEN 'fail'
        -- Giving a group no decision more often than the others can harm it as much as declining.
        WHEN low * decided / people / most_decided >= bar THEN 'pass'
        ELSE 'inconclusive'
    END AS verdict,
    $good_value AS rate_of,
    CASE WHEN stated IS NOT NULL THEN $good_value END AS favorable_value,
    CASE WHEN $has_outcomes THEN CAST(with_outcome AS BIGINT) END AS with_outcome,
    CASE WHEN NOT is_skewed THEN (tp + tn) / NULLIF(tp + fp + fn + tn, 0) END AS accuracy,
    tpr AS true_positive_rate,
    fpr AS false_positive_rate,
    CASE WHEN tpr IS NOT NULL THEN fn / (tp + fn) END AS false_negative_rate,
    CASE
        WHEN is_one_sided THEN $one_sided
        WHEN $has_outcomes AND (tpr IS NULL OR fpr IS NULL) THEN 'too little data'
    END AS error_rates_note,
    rate_gap AS demographic_parity,
    (tpr_gap + fpr_gap) / 2 AS equalized_odds,
    CASE WHEN stated IS NOT NULL THEN tpr_gap END AS equal_opportunity,
    fp_share_gap AS treatment_equality,
    2 * all_rate * (1 - all_rate) AS consistency,
    CAST($version AS INTEGER) AS version,
    NULLIF(segment, '') AS segment,
    COALESCE(n, 0) AS effective_people,
    CASE WHEN low IS NOT NULL THEN rate - reference_rate END AS gap,
    CASE
        WHEN gap = 0 THEN 1
        WHEN gap IS NOT NULL THEN COALESCE((1 - rate) / NULLIF(1 - reference_rate, 0), 'inf'::DOUBLE)
    END AS adverse_ratio,
    0 - gap * decided AS shortfall,
    p_value,
    beyond_chance,
    CAST(ROUND(with_outcome * (tp + fn) / NULLIF(tp + fp + fn + tn, 0)) AS BIGINT) AS with_good_outcome
FROM falcc__intervals AS i
JOIN falcc__regions USING (region)
LEFT JOIN falcc__pooled USING (comparison)
LEFT JOIN falcc__biases USING (comparison)
LEFT JOIN falcc__ratios USING (comparison, group_key)
LEFT JOIN falcc__impacts USING (comparison, group_key)
CROSS JOIN falcc__settings
CROSS JOIN falcc__misnamed AS m
WHERE CASE WHEN COALESCE(m.complaint, i.complaint) IS NULL THEN TRUE
    ELSE error(COALESCE(m.complaint, i.complaint)) END
ORDER BY $segment_order, i.region ASC, slicing ASC, group_key = [] ASC, group_name ASC, group_key ASC;
