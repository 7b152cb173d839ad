-- Several columns' histograms in one pass: each row is repeated once for each column.
SELECT falcc__segment AS segment, place, number, COUNT(*) AS people
FROM (
    SELECT falcc__segment, place, $number AS number
    FROM ($rows$fence) AS falcc__rows
    CROSS JOIN ($places) AS falcc__places
) AS falcc__binned
GROUP BY falcc__segment, place, number;
