SELECT
    * EXCEPT ($steps),
    $results.*
FROM (SELECT *, $gathering FROM ($rows) AS falcc__step) AS falcc__scored;
