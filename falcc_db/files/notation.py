"""What a user can say of how a file is written, and the spellings of a missing value."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from falcc_db.errors import OptionError

SURE_GAPS = frozenset(["", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", "(null)", "\\n", "?"])
DOUBTFUL_GAPS = frozenset(["na", "nan", "nat", "none", "nil", "-", "--", "–", "—", "."])
"""Among numbers these are gaps. Among words they may be Namibia, a name, or no insurance."""
_AS_PROGRAMS_WRITE = frozenset(["NaN", "nan", "NaT"])
_PADDING = "\0\ufeff\u200b"


def trim(text: str) -> str:
    """Without the spaces and invisible characters that exports leave around a value."""
    return text.strip().strip(_PADDING).strip()


def plain(text: str) -> str:
    """One form for texts that look alike: composed accents, and no full-width letters."""
    return unicodedata.normalize("NFKC", trim(text))


def name_key(name: str) -> str:
    """What `Debt Ratio` and `debt_ratio` have in common."""
    return re.sub(r"[\s_]+", "_", plain(name).casefold())


@dataclass(frozen=True, kw_only=True)
class Notation:
    """Each of these settles something that a file can leave open. None leaves it to the file."""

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
        if both := self.declared_gaps & self.declared_values:
            raise OptionError(f"{min(both)!r} cannot be both missing and literal. Choose one.")

    @cached_property
    def declared_gaps(self) -> frozenset[str]:
        return frozenset(trim(text).lower() for text in self.missing)

    @cached_property
    def declared_values(self) -> frozenset[str]:
        return frozenset(trim(text).lower() for text in self.literal)

    @cached_property
    def gaps(self) -> frozenset[str]:
        """In lower case, what is missing among numbers, dates and booleans."""
        return SURE_GAPS | DOUBTFUL_GAPS | self.declared_gaps

    def is_gap_among_words(self, text: str) -> bool | None:
        """None where only the user can tell."""
        text = trim(text)
        lower = text.lower()
        if lower in self.declared_values or lower not in self.gaps:
            return False
        if lower in self.declared_gaps or lower in SURE_GAPS or text in _AS_PROGRAMS_WRITE:
            return True
        # Python writes a gap as None. In any other case it is the ordinary word.
        return False if lower == "none" and text != "None" else None
