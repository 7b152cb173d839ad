"""Whether like people are treated differently, why groups fare differently, and where."""
