-- Create a table or a row type, or add the columns that it lacks. It is altered in place, so that the
-- views and grants that depend on it stay. Altering waits for readers, so it is done only if needed.
DECLARE
    added record;
    earlier oid;
BEGIN
    IF to_regclass($name) IS NULL THEN
        CREATE $creation;
    END IF;
    FOR added IN
        SELECT * FROM unnest(ARRAY[$columns]::name[], ARRAY[$types]::text[]) AS wanted (name, type)
        WHERE NOT EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = to_regclass($name) AND attname = wanted.name
        )
    LOOP
        EXECUTE format('ALTER ' || $addition, $name, added.name, added.type);
        -- Open transactions may still call earlier releases, which now give NULL for the column.
        FOR earlier IN
            SELECT oid FROM pg_proc
            WHERE prorettype = to_regtype($name) AND proargnames[1] = 'falcc_row'
                AND strpos(prosrc, ')::' || $name || ';') > 0
        LOOP
            EXECUTE replace(
                pg_get_functiondef(earlier), ')::' || $name || ';', ', NULL)::' || $name || ';'
            );
        END LOOP;
    END LOOP;
END
