"""SQLite, which scores through the plain query."""
