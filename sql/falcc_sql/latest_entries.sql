-- Each of the entries as `fresh`, beside the latest one that the log has for its key as `logged`.
$entries AS fresh
LEFT JOIN (
    SELECT
        stored.*,
        wanted.falcc_key AS falcc__wanted,
        ROW_NUMBER() OVER (
            PARTITION BY wanted.falcc_key ORDER BY falcc_batch DESC, stored.falcc_key ASC
        ) AS falcc__age
    FROM $log AS stored
    JOIN (
        SELECT falcc_key, falcc_key AS falcc__spelled FROM $entries AS given
        UNION
        SELECT falcc_key, falcc__spelled FROM $entries AS given
    ) AS wanted ON wanted.falcc__spelled = $stored_key
) AS logged ON logged.falcc__wanted = fresh.falcc_key AND logged.falcc__age = 1
