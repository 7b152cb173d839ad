"""What a user can say about how a file is written, and the spellings of a missing value."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from falcc_db.errors import OptionError

ALWAYS_MISSING = frozenset(["", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", "(null)", "\\n", "?"])
PERHAPS_MISSING = frozenset(["na", "nan", "nat", "none", "nil", "-", "--", "–", "—", "."])
"""Among numbers these are missing. Among words they may be Namibia, a name, or no insurance."""


def trim(text: str) -> str:
    """Remove the spaces and invisible characters that exports leave around a value."""
    return text.strip().strip("\0\ufeff\u200b").strip()


def plain(text: str) -> str:
    """Give texts that look alike one form, with composed accents and no full-width letters."""
    return unicodedata.normalize("NFKC", trim(text))


def name_key(name: str) -> str:
    """Give names such as `Debt Ratio` and `debt_ratio` one form."""
    return re.sub(r"[\s_]+", "_", plain(name).casefold())


@dataclass(frozen=True, kw_only=True)
class Notation:
    """Each field settles something that a file can leave open. None leaves it to the file."""

    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    percent: Literal["fraction", "points"] | None = None
    day_first: bool | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()
    literal: Sequence[str] = ()
    text: Sequence[str] = ()
    skip_footer: int | None = None

    def __post_init__(self) -> None:
        for option in ("missing", "literal", "text"):
            given = getattr(self, option)
            object.__setattr__(self, option, (given,) if isinstance(given, str) else tuple(given))
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"{self.decimal!r} is no decimal mark. Give '.' or ','.")
        if self.percent not in (None, "fraction", "points"):
            raise OptionError(f"percent={self.percent!r} is unknown. Give 'fraction' or 'points'.")
        if both := self.declared_missing & self.declared_values:
            raise OptionError(f"{min(both)!r} cannot be both missing and literal. Choose one.")

    @cached_property
    def declared_missing(self) -> frozenset[str]:
        marks = {trim(text).lower() for text in self.missing}
        # In a column of fractions, programs write the mark -999 as -999.0.
        return frozenset(marks | {f"{mark}.0" for mark in marks if mark.lstrip("-").isdigit()})

    @cached_property
    def declared_values(self) -> frozenset[str]:
        return frozenset(trim(text).lower() for text in self.literal)

    @cached_property
    def missing_marks(self) -> frozenset[str]:
        """The texts, in lower case, that are missing among numbers, dates and booleans."""
        return ALWAYS_MISSING | PERHAPS_MISSING | self.declared_missing

    def is_missing_among_words(self, text: str) -> bool | None:
        """Return None if only the user can tell."""
        text = trim(text)
        lower = text.lower()
        if lower in self.declared_values or lower not in self.missing_marks:
            return False
        if lower in self.declared_missing | ALWAYS_MISSING or text in ("NaN", "nan", "NaT"):
            return True
        # Python writes a missing value as None. In any other case it is the ordinary word.
        return False if lower == "none" and text != "None" else None
