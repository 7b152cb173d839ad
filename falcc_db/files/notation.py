"""What a user can say about how a file is written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, NonNegativeInt

from falcc_db.errors import OptionError
from falcc_db.options.declaring import Option, Section, checked
from falcc_db.options.kinds import listed
from falcc_db.profile.missing import MISSING, PERHAPS_MISSING, is_mark
from falcc_db.profile.spellings import plain, trim


def name_key(name: str) -> str:
    """Give names such as `Debt Ratio` and `debt_ratio` one form."""
    return re.sub(r"[\s_]+", "_", plain(name).casefold())


Texts = Annotated[Sequence[str], BeforeValidator(listed)]
_option = partial(Option, section=Section.FILE)


@dataclass(frozen=True, kw_only=True)
class Notation:
    """Each field settles something that a file can leave open. None leaves it to the file."""

    encoding: Annotated[str, _option("A text file's encoding.", "NAME")] = "utf-8"
    sheet: Annotated[str | None, _option("The sheet of a workbook to read.", "NAME")] = None
    decimal: Annotated[Literal[".", ","] | None, _option("The decimal mark.")] = None
    percent: Annotated[
        Literal["fraction", "points"] | None, _option("Whether 5% is read as 0.05 or as 5.")
    ] = None
    day_first: Annotated[
        bool | None, _option("Whether 01/02/2024 is in February.", opposite="month-first")
    ] = None
    date_format: Annotated[
        str | None, _option("The form of other dates, such as %d/%m/%y.", "FORMAT")
    ] = None
    missing: Annotated[Texts, _option("The marks of a missing value.", "TEXT")] = ()
    literal: Annotated[Texts, _option("Texts such as NA that are real values.", "TEXT")] = ()
    text: Annotated[Texts, _option("Columns of codes, not amounts.", "COL")] = ()
    skip_footer: Annotated[
        NonNegativeInt | None,
        _option("The number of last rows to leave out. 0 says that there is no footer.", "N"),
    ] = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Take and check those of a function's options that are about files."""
        return cls(**checked(cls, options))

    def __post_init__(self) -> None:
        for option in ("missing", "literal", "text"):
            given = getattr(self, option)
            object.__setattr__(self, option, (given,) if isinstance(given, str) else tuple(given))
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
        return self.declared_missing.union(MISSING, PERHAPS_MISSING)

    def is_missing_among_words(self, text: str) -> bool | None:
        """Return None if only the user can tell."""
        text = trim(text)
        lower = text.lower()
        if lower in self.declared_values or lower not in self.missing_marks:
            return False
        if lower in self.declared_missing or is_mark(text) or text == "NaT":
            return True
        # Python writes a missing value as None. In any other case it is the ordinary word.
        return False if lower == "none" and text != "None" else None
