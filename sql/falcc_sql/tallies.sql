-- A row for each group in each segment and region, from counts of people. The segment '' and the
-- region -1 stand for the whole table. A slicing is one way to group people, such as by sex.
WITH falcc__counts AS MATERIALIZED ($counts),

falcc__slicings (slicing, attribute, names) AS (VALUES $slicings),

-- Each count appears once for everyone, once for each attribute, and once for their crossing.
-- A group's key lists its values, and is empty for everyone and for the unknown group.
falcc__cells AS (
    SELECT
        * REPLACE (CASE WHEN list_count(group_key) = len(group_key) THEN group_key ELSE [] END
            AS group_key),
        CAST(decided_as = $good AS INTEGER) AS given_good,
        CAST(turned_out = $good AS INTEGER) AS truly_good
    FROM ($cells) AS cells
),

falcc__sums AS (
    SELECT
        in_segment AS segment,
        in_region AS region,
        slicing,
        group_key,
        SUM(people) AS people,
        SUM(people) FILTER (WHERE given_good IS NOT NULL) AS decided,
        SUM(people * given_good) AS selected,
        SUM(people) FILTER (WHERE given_good + truly_good IS NOT NULL) AS with_outcome,
        SUM(weight_sum) FILTER (WHERE given_good IS NOT NULL) AS size,
        SUM(weight_sum * given_good) / NULLIF(size, 0) AS rate,
        SUM(weight_squares * given_good) AS selected_squares,
        SUM(weight_squares * (1 - given_good)) AS other_squares,
        SUM(weight_sum * given_good * truly_good) AS tp,
        SUM(weight_sum * given_good * (1 - truly_good)) AS fp,
        SUM(weight_sum * (1 - given_good) * truly_good) AS fn,
        SUM(weight_sum * (1 - given_good) * (1 - truly_good)) AS tn
    FROM (
        SELECT *, unnest([region, -1]) AS in_region
        FROM (SELECT *, unnest([segment, CASE WHEN in_whole THEN '' END]) AS in_segment FROM falcc__cells)
    )
    GROUP BY in_segment, in_region, slicing, group_key
)

-- Every group is listed in every segment and region, even where it has nobody.
SELECT
    segment,
    region,
    slicing,
    attribute,
    names,
    group_key,
    COALESCE(people, 0) AS people,
    COALESCE(decided, 0) AS decided,
    COALESCE(selected, 0) AS selected,
    COALESCE(with_outcome, 0) AS with_outcome,
    size,
    rate,
    -- This many people with equal weights would give as sure a rate. It is Kish's number, or less
    -- where the heavy weights go with the rarer decision.
    ROUND(size * size / NULLIF(GREATEST(
        selected_squares + other_squares,
        selected_squares * (1 - rate) / NULLIF(rate, 0) + other_squares * rate / NULLIF(1 - rate, 0)
    ), 0), 6) AS n,
    n AS ratio_n,
    tp,
    fp,
    fn,
    tn
FROM (SELECT segment FROM falcc__counts WHERE segment IS NOT NULL UNION SELECT '')
CROSS JOIN (SELECT unnest(range(-1, $regions)) AS region)
CROSS JOIN (SELECT slicing, group_key FROM falcc__cells UNION VALUES $expected_groups)
JOIN falcc__slicings USING (slicing)
LEFT JOIN falcc__sums USING (segment, region, slicing, group_key)
WHERE people IS NOT NULL OR group_key <> [] OR (region < 0 AND (segment = '' OR slicing = 0));
