"""What a model knows of its table, and how it reads rows."""
