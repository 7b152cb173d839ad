-- The one pass over the people. Every figure of an audit follows from these counts.
SELECT $results, people
FROM (
    SELECT $keys, COUNT(*) AS people
    FROM ($rows) AS falcc__rows
    GROUP BY $keys
) AS falcc__counted;
