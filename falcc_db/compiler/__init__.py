"""From a model to tables and SQL statements, with no database at hand."""
