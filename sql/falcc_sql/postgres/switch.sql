-- The planner puts this body in place of the call. So a statement keeps the version that it was
-- planned with, in all its parallel workers, even if a deployment commits while it runs.
CREATE OR REPLACE FUNCTION $name($parameters)
RETURNS $returned LANGUAGE sql STABLE PARALLEL SAFE AS $body;
