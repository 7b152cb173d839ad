"""From counts of people to an audit's figures, as SQL that both the macros and Python run."""
