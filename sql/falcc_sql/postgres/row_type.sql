BEGIN
    IF to_regtype($name_as_text) IS NULL THEN
        CREATE TYPE $name AS ($fields);
    END IF;
END
