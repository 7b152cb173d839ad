-- Who may score is decided by the grants on the users' functions, which last across versions.
GRANT EXECUTE ON FUNCTION
    $functions
TO PUBLIC;
