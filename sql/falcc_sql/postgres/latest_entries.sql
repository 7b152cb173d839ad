-- Each of the entries as `fresh`, beside the latest one that the log has for its key as `logged`.
-- Each spelling takes one look into the index, however long the log and the key's history are.
$entries AS fresh
LEFT JOIN LATERAL (
    SELECT latest.*
    FROM (SELECT fresh.falcc_key UNION SELECT fresh.falcc__spelled) AS wanted (spelled),
    LATERAL (
        SELECT * FROM $log AS stored
        WHERE $stored_key = wanted.spelled COLLATE pg_catalog."default"
        ORDER BY stored.falcc_batch DESC LIMIT 1
    ) AS latest
    ORDER BY latest.falcc_batch DESC LIMIT 1
) AS logged ON TRUE
