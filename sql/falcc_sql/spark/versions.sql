-- Not every table format can update a row, so what changes about a version is kept apart from it.
CREATE VIEW IF NOT EXISTS $versions AS
SELECT
    version,
    standing[1] <=> 1 AS serving,
    stored_at, accuracy, global_bias, local_bias,
    standing[2] AS served_after,
    standing[3] <=> 1 AS rolled_back,
    options, summary, libraries, checksum, model
FROM $stored
LEFT JOIN (SELECT explode(standings) AS standing FROM $serving) ON standing[0] = version;
