-- PL/pgSQL plans each expression once per connection. An SQL function of this size would be
-- compiled by the JIT in every query if it were inlined, and run many times slower if it were not.
CREATE OR REPLACE FUNCTION $name$header
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $body;
