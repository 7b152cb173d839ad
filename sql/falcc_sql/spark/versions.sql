-- Not every table format can update a row, so what changes about a version is kept apart from it.
SELECT $columns
FROM $stored
LEFT JOIN (SELECT explode($standings) AS standing FROM $held) ON standing[0] = version;
