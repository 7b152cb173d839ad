-- Several columns' histograms in one pass: each row is repeated once for each column.
SELECT $segment, item, number, COUNT(*) AS people
FROM (
    SELECT $keys, $number AS number
    FROM ($rows$fence) AS falcc__rows
    CROSS JOIN ($items) AS falcc__items
) AS falcc__binned
GROUP BY $keys, number;
