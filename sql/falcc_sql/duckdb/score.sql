-- FALCC's online phase: match each row to its nearest centroid, look up the model that was chosen
-- for that region and the row's group, and let that model decide.
CREATE OR REPLACE MACRO $name(falcc_source) AS TABLE
WITH falcc__choices AS NOT MATERIALIZED (
    SELECT
        map.region AS falcc__chosen_region,
        map.group_number AS falcc__chosen_group,
        map.group_name AS falcc__group_name,
        pool.model AS falcc__member,
        pool.scorer AS falcc__scorer,
        pool.cutoff AS falcc__cutoff
    FROM $model_map AS map
    JOIN $pool AS pool USING (model)
),

-- All centroids as one row, so that rows stream past it. Table names are resolved where the macro is
-- called, so the checksum makes sure that these are the very tables that were deployed with it.
falcc__regions AS (
    SELECT CASE
        WHEN sha256(
            string_agg(printf('%d %s', region, centroid::VARCHAR), '|' ORDER BY region ASC) || '|' || (
                SELECT string_agg(
                    printf(
                        '%d %d %s %d %d %.16e', falcc__chosen_region, falcc__chosen_group,
                        falcc__group_name, falcc__member, falcc__scorer, falcc__cutoff
                    ), '|' ORDER BY falcc__chosen_region ASC, falcc__chosen_group ASC
                )
                FROM falcc__choices
            )
        ) = $checksum
            THEN list(centroid::DOUBLE[] ORDER BY region ASC)
        ELSE error($stale)
    END AS falcc__centroids
    FROM $centroids
),

-- Less the point's own square, which all regions share, a squared distance is linear in the point.
-- It is multiplied by the number of regions and has its region added, so that the remainder of the
-- least one names that region. All are whole numbers, so a tie goes to the first region.
falcc__distances AS (
    SELECT
        list_transform(falcc__centroids, lambda falcc__centroid, falcc__nth: list_append(
            list_transform(falcc__centroid, lambda falcc__step: -2 * falcc__step * $count),
            (list_dot_product(falcc__centroid, falcc__centroid) + 1099511627776) * $count + falcc__nth - 1
        )) AS falcc__lines
    FROM falcc__regions
),

-- Each row's group, its status and its point among the centroids.
falcc__read AS ($reading),

falcc__placed AS (
    SELECT falcc__read.*, TRY_CAST(least(
        $distances
    ) AS BIGINT) % $count AS falcc__region
    FROM falcc__read
    CROSS JOIN falcc__distances
),

falcc__scored AS (
    SELECT *, $score AS falcc__score
    FROM falcc__placed
    LEFT JOIN falcc__choices
        ON falcc__chosen_region = falcc__region AND falcc__chosen_group = falcc__group
)

SELECT
    COLUMNS(lambda falcc__name: NOT starts_with(falcc__name, 'falcc__')),
    $outputs
FROM falcc__scored$barrier;
