"""One folder for each database engine, with all that is particular to it."""
