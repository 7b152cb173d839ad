-- Several columns' histograms in one pass: each row is repeated once for each column.
SELECT $segment, place, number, COUNT(*) AS people
FROM (
    SELECT $keys, $number AS number
    FROM ($rows$fence) AS falcc__rows
    CROSS JOIN ($places) AS falcc__places
) AS falcc__binned
GROUP BY $keys, number;
