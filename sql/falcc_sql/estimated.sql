-- The tallies of an estimated attribute, which come from Python, with the columns of tallies.sql.
SELECT
    * EXCLUDE (value),
    [attribute] AS names,
    CASE WHEN value IS NULL THEN [] ELSE [value] END AS group_key
FROM $tallies;
