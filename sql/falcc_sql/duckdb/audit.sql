-- Rates and impact ratios by group and region. These parameters may each name a column: `outcome`
-- holds true outcomes, `decision` holds decisions to audit instead of the model's, `by` holds
-- segments such as months, and `weight` holds row weights.
CREATE OR REPLACE MACRO $audit(falcc_source, $parameters) AS TABLE
$statistics;
