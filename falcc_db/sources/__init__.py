"""A table, a data frame or a file, behind one interface."""
