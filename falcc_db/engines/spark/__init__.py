"""A model as Spark's functions, views and projections."""
