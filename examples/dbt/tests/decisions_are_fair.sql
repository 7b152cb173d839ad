-- The test fails if a row comes back: a group that is not shown to pass overall, or that is shown
-- to fail in a region.
SELECT description, attribute, group_name, impact_ratio, verdict
FROM falcc_audit('{{ ref("decisions") }}', decision := 'falcc_prediction', threshold := 0.8)
WHERE verdict = 'fail' OR (region IS NULL AND verdict <> 'pass')
