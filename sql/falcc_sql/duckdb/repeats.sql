-- An error if rows seem to repeat people by a column that the model does not know. Python would
-- count each of them once, but a macro cannot choose its columns by their values. As in the
-- profile, the column is named like an identifier or holds addresses, and the rows of a value
-- are in one group far more often than chance explains.
WITH falcc__drawn AS (
    SELECT
        COLUMNS(lambda falcc__name: lower(falcc__name) NOT IN ($taken))::VARCHAR,
        -- A double, since the setting integer_division would make the share zero.
        1e0 * COUNT(*) OVER (PARTITION BY $group) / COUNT(*) OVER () AS falcc__share,
        hash($group) AS falcc__group
    FROM (FROM $table USING SAMPLE reservoir($most ROWS) REPEATABLE (0)) AS falcc_row
    WHERE $person IS NULL
),

falcc__values AS (
    SELECT
        falcc__column,
        falcc__value,
        MIN(falcc__group) = MAX(falcc__group) AS is_unmixed,
        MAX(falcc__share) AS share,
        COUNT(*) - 1 AS repeats
    FROM falcc__drawn
    UNPIVOT (falcc__value FOR falcc__column IN (COLUMNS(* EXCLUDE (falcc__group, falcc__share))))
    GROUP BY falcc__column, falcc__value
    HAVING repeats = 0 OR $value IS NOT NULL
)

SELECT error(
    'Rows with the same ' || falcc__column || ' seem to be one person, and would give false certainty.'
    || ' To count each person once, give a view that adds this column AS falcc_key.'
    || ' To count every row, give one without it.'
)
FROM falcc__values
GROUP BY falcc__column
HAVING COUNT(*) >= $fewest AND NOT starts_with(lower(MIN(falcc__column)), 'falcc_')
    AND (AVG(contains(falcc__value, '@')::INTEGER) > 0.5 OR $is_named)
    AND AVG(is_unmixed::INTEGER) >= 1 - $most_mixed
    AND AVG(is_unmixed::INTEGER - $agreement - (1 - $agreement) * share ** repeats) FILTER (repeats > 0) >= 0
    AND SUM(repeats * LN(share)) FILTER (is_unmixed) < LN($by_chance);
