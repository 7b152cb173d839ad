-- FALCC's online phase: match each row to its nearest centroid, look up the model that was chosen
-- for that region and the row's group, and let that model decide.
CREATE OR REPLACE MACRO $score(falcc_source) AS TABLE
WITH falcc__choices AS NOT MATERIALIZED (
    SELECT
        map.region AS falcc__chosen_region,
        map.group_number AS falcc__chosen_group,
        map.group_name AS falcc__group_name,
        pool.model AS falcc__model,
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
            string_agg(printf('%d %s', region, centroid::VARCHAR), '|' ORDER BY region) || '|' || (
                SELECT string_agg(
                    printf(
                        '%d %d %s %d %d %.16e', falcc__chosen_region, falcc__chosen_group,
                        falcc__group_name, falcc__model, falcc__scorer, falcc__cutoff
                    ), '|' ORDER BY falcc__chosen_region, falcc__chosen_group
                )
                FROM falcc__choices
            )
        ) = $checksum
            THEN list(centroid::DOUBLE[] ORDER BY region)
        ELSE error($stale)
    END AS falcc__centroids
    FROM $centroids
),

-- The group, and each column's fault (0 for none) and its value, with the neutral rule applied.
falcc__read AS (
    SELECT
        -- The results of an earlier scoring give way to the new ones.
        COLUMNS(lambda falcc__name: NOT regexp_full_match(
            falcc__name, '(?is)falcc_(prediction|region|group|model|status|version|_.*)'
        )),
        $readings
    FROM query_table(falcc_source) AS falcc_row
    WHERE $well_typed
),

falcc__located AS (
    SELECT *, [$point]::DOUBLE[] AS falcc__point
    FROM falcc__read
),

-- Coordinates are whole numbers, so distances are exact, and a tie goes to the first region.
falcc__measured AS (
    SELECT
        falcc__located.*,
        list_transform(
            falcc__centroids, lambda falcc__centroid: list_distance(falcc__centroid, falcc__point)
        ) AS falcc__distances
    FROM falcc__located
    CROSS JOIN falcc__regions
),

falcc__placed AS (
    SELECT
        *,
        list_position(falcc__distances, list_min(falcc__distances)) - 1 AS falcc__region,
        $decides AS falcc__decides
    FROM falcc__measured
),

falcc__decided AS (
    SELECT
        *,
        CAST(CASE falcc__scorer
            $scorers
        END > falcc__cutoff AS INTEGER) AS falcc__decision
    FROM falcc__placed
    LEFT JOIN falcc__choices
        ON falcc__chosen_region = falcc__region AND falcc__chosen_group = falcc__group
)

SELECT
    COLUMNS(lambda falcc__name: NOT starts_with(falcc__name, 'falcc__')),
    CASE WHEN falcc__decides THEN $prediction END AS falcc_prediction,
    CASE WHEN falcc__decides THEN falcc__region END AS falcc_region,
    CASE WHEN falcc__decides THEN falcc__group_name END AS falcc_group,
    CASE WHEN falcc__decides THEN falcc__model END AS falcc_model,
    $status AS falcc_status,
    $version AS falcc_version
FROM falcc__decided;
