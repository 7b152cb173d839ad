"""How an option is declared, once, and the options that SQL shares with Python."""
