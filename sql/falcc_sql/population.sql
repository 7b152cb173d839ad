-- The rows that count: one for each person in each segment, at random. The first draw of a person
-- stands for them in the whole table too. Rows that are neither a person's nor a log's are never
-- sorted, and where the table has no such column, planning removes the second half.
SELECT *, 0 AS falcc__position, TRUE AS falcc__has_inputs, TRUE AS falcc__in_whole, TRUE AS falcc__is_drawn
FROM $table AS falcc_row
WHERE NOT ($is_tracked)
UNION ALL
SELECT *
FROM (
    SELECT
        *,
        $person IS NULL
            OR ROW_NUMBER() OVER (PARTITION BY $person ORDER BY $random_key) = 1 AS falcc__in_whole,
        $person IS NULL
            OR ROW_NUMBER() OVER (PARTITION BY $in_segment ORDER BY $random_key) = 1 AS falcc__is_drawn
    FROM (
        SELECT *, $has_inputs AS falcc__has_inputs
        FROM (
            SELECT *, $row_number AS falcc__position FROM $table AS falcc_row WHERE $is_tracked
        ) AS falcc_row
    ) AS falcc_row
    -- A model cannot decide an entry of a log again that lacks its inputs.
    WHERE falcc__has_inputs OR $is_decided
) AS falcc_row
WHERE falcc__is_drawn;
