-- Rates and impact ratios by group and region. `outcome` may name a column of true outcomes, and
-- `decision` one of decisions to audit instead of the model's.
CREATE OR REPLACE MACRO $audit(
    falcc_source,
    outcome := NULL,
    decision := NULL,
    favorable := NULL,
    threshold := $threshold,
    confidence := $confidence
) AS TABLE
$statistics;
