-- How far a table has moved from the training rows, from counts of people in bins.
WITH falcc__counts AS MATERIALIZED ($counts),

-- A place is one thing that may drift, such as a column. `stored` is a bin's share in training.
falcc__bins (place, kind, subject, number, bin, stored, slack) AS (VALUES $bins),

falcc__people AS (
    SELECT 0 AS place, CAST(decided_as IS NOT NULL AS INTEGER) AS number, people FROM falcc__counts
    UNION ALL
    SELECT 1, decided_as, people FROM falcc__counts
    UNION ALL
    SELECT 2, region, people FROM falcc__counts
    UNION ALL
    SELECT place + 3, number, people FROM ($histograms) AS histograms
),

falcc__now AS (
    SELECT
        b.*,
        COALESCE(c.people, 0) AS people,
        COALESCE(c.people, 0) / NULLIF(SUM(c.people) OVER (PARTITION BY place), 0) AS now
    FROM falcc__bins AS b
    LEFT JOIN (
        SELECT place, number, SUM(people) AS people FROM falcc__people GROUP BY place, number
    ) AS c USING (place, number)
),

-- Where training stored one share for the first two bins, all that is known is that the first held
-- at most a tenth. It gets the share that is nearest to today's, so drift is never overstated.
falcc__shares AS (
    SELECT
        *,
        stored + slack * LEAST(0.1, MAX(now) FILTER (WHERE number = 0) OVER (PARTITION BY place))
            AS in_training
    FROM falcc__now
),

-- A share that is stored as 0 may have been that of nine people. Only abstentions were truly none.
falcc__parts AS (
    SELECT
        *,
        GREATEST($smallest_share, CASE WHEN place > 0 THEN $hidden_share END) AS least_share,
        (GREATEST(now, least_share) - GREATEST(in_training, least_share))
            * LN(GREATEST(now, least_share) / GREATEST(in_training, least_share)) AS part
    FROM falcc__shares
),

falcc__indices AS (
    SELECT
        *,
        CASE
            WHEN LEAST(SUM(people) OVER subject, $training_rows)
                >= $people_per_bin * GREATEST(1, COUNT(*) FILTER (WHERE stored > 0) OVER subject)
            THEN SUM(part) OVER subject
        END AS stability_index,
        ROW_NUMBER() OVER (PARTITION BY place ORDER BY part DESC, number ASC) = 1 AS is_main
    FROM falcc__parts
    WINDOW subject AS (PARTITION BY place)
)

-- There is a row for each bin. The main one of a subject is the bin that moved most.
SELECT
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
FROM falcc__indices
ORDER BY place ASC, number ASC;
