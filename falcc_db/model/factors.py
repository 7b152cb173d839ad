"""What a reason names: a column or a group of columns, and the direction of the person's value."""

from dataclasses import dataclass

MISSING = "missing"
SIDES = {"number": ("low", "high"), "date": ("early", "late")}
"""The directions of a value that lies below and above the ordinary ones, by the column's kind."""


@dataclass(frozen=True)
class Factor:
    """Columns whose points are added up, and which are given as one reason."""

    code: str
    columns: tuple[str, ...]
    wording: str
    """It must hold for any value, since the direction is written after it."""
    sentences: tuple[tuple[str, str], ...] = ()
    """Pairs of a direction and the text that then stands in place of the wording."""

    def worded(self, direction: str | None) -> str:
        plain = self.wording if direction is None else f"{self.wording}: {direction}"
        return next((text for when, text in self.sentences if when == direction), plain)
