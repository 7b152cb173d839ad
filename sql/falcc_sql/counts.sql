-- The one pass over the people. Every figure of an audit follows from these counts and sums.
SELECT $results
FROM (
    SELECT $keys, $sums
    FROM ($rows) AS falcc__rows
    GROUP BY $keys
) AS falcc__counted;
