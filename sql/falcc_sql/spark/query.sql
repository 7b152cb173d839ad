SELECT
    * EXCEPT ($steps),
    $results.*
FROM ($rows) AS falcc__scored;
