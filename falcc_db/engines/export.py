"""What the engines share in handing a scored table to the code that writes files."""

from falcc_db.compiler.outputs import FORMS
from falcc_db.schema.columns import ascii_lower

SCORED_TABLE = "temp.falcc__scored"
"""The DuckDB table that holds the scored rows in their order."""


def is_of_earlier_scoring(name: str) -> bool:
    """Whether a column gives way to the new results when its table is scored again."""
    return ascii_lower(name) in FORMS["score"].outputs or ascii_lower(name).startswith("falcc__")
