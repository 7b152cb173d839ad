-- $purpose
CREATE OR REPLACE FUNCTION $name($parameters)
RETURNS $returned PARALLEL SAFE $traits AS $body;
