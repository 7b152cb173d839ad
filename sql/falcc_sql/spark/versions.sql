-- Not every table format can update a row, so what changes about a version is kept apart from it.
CREATE VIEW IF NOT EXISTS $versions AS
SELECT
    version,
    COALESCE(standing.serving, FALSE) AS serving,
    stored_at, accuracy, global_bias, local_bias,
    standing.served_after,
    COALESCE(standing.rolled_back, FALSE) AS rolled_back,
    options, summary, libraries, checksum, model
FROM $stored
LEFT JOIN (SELECT inline(standings) FROM $serving) AS standing USING (version);
