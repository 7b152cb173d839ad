-- $purpose
CREATE OR REPLACE FUNCTION $name($parameters)
RETURNS $returned PARALLEL $parallel $traits AS $body;
