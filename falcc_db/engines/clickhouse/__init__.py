"""ClickHouse, which scores through the plain query."""
