-- How far a table and its segments have moved, from counts of people in bins. The segment '' stands
-- for the whole table.
WITH falcc__counts AS MATERIALIZED ($counts),

-- An item is one thing that may drift, such as a column. `stored` is a bin's share in training.
falcc__bins (item, kind, subject, number, bin, stored, slack) AS (VALUES $bins),

falcc__people AS (
    SELECT in_segment AS segment, item, number, SUM(people) AS people
    FROM (
        SELECT *, unnest([segment, CASE WHEN in_whole THEN '' END]) AS in_segment
        FROM (
            SELECT segment, in_whole, 0 AS item, (decided_as IS NOT NULL)::INTEGER AS number, people
            FROM falcc__counts
            UNION ALL
            SELECT segment, in_whole, 1, decided_as, people FROM falcc__counts
            UNION ALL
            SELECT segment, in_whole, 2, region, people FROM falcc__counts
            UNION ALL
            SELECT segment, in_whole, item + 3, number, people FROM ($histograms)
        )
    )
    GROUP BY in_segment, item, number
),

falcc__now AS (
    SELECT
        s.segment,
        b.*,
        COALESCE(c.people, 0) AS people,
        -- DuckDB 1.4 cannot have a window inside NULLIF.
        COALESCE(c.people, 0)::DOUBLE
            / SUM(NULLIF(c.people, 0)) OVER (PARTITION BY s.segment, b.item) AS now
    FROM falcc__bins AS b
    CROSS JOIN (SELECT segment FROM falcc__counts WHERE segment IS NOT NULL UNION SELECT '') AS s
    LEFT JOIN falcc__people AS c USING (segment, item, number)
),

-- With no training, a segment is compared with the whole table. Where the stored shares of the first
-- two bins have slack, they are taken as near to today's as it allows, so drift is never overstated.
falcc__shares AS (
    SELECT
        *,
        CASE
            WHEN $is_trained THEN stored + SIGN(slack) * LEAST(
                ABS(slack), MAX(now) FILTER (WHERE number = 0) OVER (PARTITION BY segment, item)
            )
            ELSE MAX(now) FILTER (WHERE segment = '') OVER (PARTITION BY item, number)
        END AS in_training
    FROM falcc__now
),

-- A share that is stored as 0 may have been that of nine people. Only abstentions were truly none.
falcc__parts AS (
    SELECT
        *,
        GREATEST($smallest_share, CASE WHEN item > 0 THEN $hidden_share END) AS least_share,
        (GREATEST(now, least_share) - GREATEST(in_training, least_share))
            * LN(GREATEST(now, least_share) / GREATEST(in_training, least_share)) AS part
    FROM falcc__shares
),

falcc__indices AS (
    SELECT
        *,
        CASE
            WHEN LEAST(SUM(people) OVER histogram, $training_rows)
                >= $people_per_bin * GREATEST(1, COUNT(*) FILTER (WHERE stored > 0) OVER histogram)
            THEN SUM(part) OVER histogram
        END AS stability_index,
        ROW_NUMBER() OVER (PARTITION BY segment, item ORDER BY part DESC, number ASC) = 1 AS is_main
    FROM falcc__parts
    WINDOW histogram AS (PARTITION BY segment, item)
)

-- There is a row for each bin. The main one of a histogram is the bin that moved most.
SELECT
    NULLIF(segment, '') AS segment,
    kind,
    subject,
    bin,
    CAST(people AS BIGINT) AS people,
    in_training,
    now,
    is_main,
    stability_index,
    CASE
        WHEN stability_index IS NULL THEN 'too little data'
        WHEN stability_index < $moved THEN 'stable'
        WHEN stability_index < $moved_far THEN 'moved'
        ELSE 'moved far'
    END AS verdict,
    CASE WHEN stability_index IS NOT NULL THEN bin END AS most_moved
FROM falcc__indices AS i
WHERE $is_trained OR i.segment <> ''
ORDER BY $segment_order, item ASC, number ASC;
