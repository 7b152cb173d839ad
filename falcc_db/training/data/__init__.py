"""From a user's table to the rows and columns that training learns from."""
