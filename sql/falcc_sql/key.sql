-- The one spelling of a key. Only what cannot be another identifier is changed: 007 is not 7, 1.10 is
-- not 1.1, and no digit passes through a double. A change here needs a new index in PostgreSQL.
CASE
    WHEN NOT $matches($given, '[^0-9A-Za-z]') THEN $given
    WHEN $matches($trimmed, '^-?(0|[1-9][0-9]*)[.]0+$$') THEN split_part($trimmed, '.', 1)
    -- A large double, as DuckDB and PostgreSQL write it, and as Spark does.
    WHEN $matches($trimmed, '^-?[1-9]([.][0-9]+)?e[+]([01][0-9]|2[0-7])$$')
        OR $matches($trimmed, '^-?[1-9][.][0-9]+E([7-9]|1[0-9]|2[0-7])$$')
        THEN $in_full
    WHEN $matches($trimmed, '^$time(Z|[-+][0-9]{2}(:?[0-9]{2}){0,2})$$')
        THEN COALESCE($in_utc || '+00', $trimmed)
    WHEN $matches($trimmed, '^$time$$') THEN COALESCE($as_time, $trimmed)
    WHEN $matches($trimmed, '^[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}$$') THEN lower($trimmed)
    ELSE $trimmed
END
