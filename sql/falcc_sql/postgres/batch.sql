-- Append the fresh entries past a position, and give the position of the first and how many were
-- added. If another writer has logged the first, none are.
WITH start AS (SELECT min($position) AS at FROM $fresh WHERE $position > $after),
first AS (
    INSERT INTO $log ($columns, falcc_decided_at, falcc_digest)
    SELECT $columns, $now, $digest FROM $fresh AS fresh WHERE $position = (TABLE start)
    ON CONFLICT (falcc_key, falcc_digest) DO NOTHING RETURNING falcc_batch
),
rest AS (
    INSERT INTO $log ($columns, falcc_decided_at, falcc_digest, falcc_batch)
    SELECT $columns, $now, $digest, (TABLE first) FROM $fresh AS fresh
    WHERE $position > (TABLE start) AND EXISTS (TABLE first)
    ON CONFLICT (falcc_key, falcc_digest) DO NOTHING RETURNING falcc_batch
)
SELECT (TABLE start), count(*) FROM (TABLE first UNION ALL TABLE rest) AS added
