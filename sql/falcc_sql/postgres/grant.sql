-- Callers need these in order to run the users' functions. USAGE on the schema decides who can.
GRANT EXECUTE ON FUNCTION
    $functions
TO PUBLIC;
