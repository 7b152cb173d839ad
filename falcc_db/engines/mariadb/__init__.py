"""MariaDB, which scores through the plain query."""
