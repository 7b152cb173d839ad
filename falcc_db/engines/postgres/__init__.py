"""A model as PostgreSQL's functions and tables."""
