-- In place of a macro that this version cannot offer, so that an older version's does not linger.
CREATE OR REPLACE MACRO $name(falcc_source, $parameters) AS TABLE
SELECT NULL AS falcc_prediction WHERE error($why);
