"""A model as DuckDB's macros and tables."""
