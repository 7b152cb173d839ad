"""The columns of a model, as they were in training."""

import string
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from falcc_exporters.arrays import Floats

Kind: TypeAlias = Literal["number", "boolean", "date", "text"]
Value: TypeAlias = str | float | None

LARGEST = float(np.finfo(np.float32).max)
"""A number past this counts as infinite: scikit-learn's trees refuse it, and sums overflow."""
MICROSECONDS_PER_DAY = 86_400e6
SPACES = " \t\r\n\u00a0"
RESERVED_PREFIX = "falcc_"

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def ascii_lower(text: str) -> str:
    return text.translate(_ASCII_LOWER)


def fold(text: str) -> str:
    """Drop surrounding spaces and ASCII case. Engines disagree on the case of other letters."""
    return ascii_lower(text.strip(SPACES))


def spellings_of(text: str) -> set[str]:
    """The folded forms that stand for `text`, which cover the case of non-ASCII letters."""
    return {fold(form) for form in (text, text.lower(), text.upper(), text.title())}


@dataclass(frozen=True)
class Column:
    """A column is text or a number. Booleans read as 0 and 1, and dates as days since 1970."""

    name: str
    kind: Kind
    has_missing: bool = False
    """Whether training saw enough missing values to learn what one means."""
    typical: float = 0.0
    """The median, which the neutral rule reads in place of an unusable number."""
    categories: tuple[str, ...] | tuple[float, ...] = ()
    """The known values of a text column or a sensitive one, commonest first."""
    sensitive: bool = False
    long_digits: bool = False
    """Whether decimals may have over 15 digits, which some engines convert to doubles inexactly."""
    missing_is_rare: bool = False
    """Whether training saw only a few missing texts, so that one counts as a rare category."""
    bounds: tuple[float, float] = (-LARGEST, LARGEST)
    """The lowest and the highest number that training gives a basis for."""
    edges: tuple[float, ...] = ()
    """Where a sensitive number is cut into bands. A number on an edge is in the upper band.

    `categories` then holds one number from each band, in rising order, which stands for the band.
    """
    in_days: bool = False
    """Whether training read durations here, as numbers of days."""
    marks: tuple[str, ...] | tuple[float, ...] = ()
    """The values that are read as missing. A text is folded before it is looked for here."""
    codes: tuple[float, ...] = ()
    """The numbers that are no amounts, such as -9 for "no file". Each is a value of its own."""
    aliases: tuple[tuple[str, str], ...] = ()
    """Folded spellings that differ from a category's in more than case, each with the category."""

    @property
    def is_categorical(self) -> bool:
        """Whether a value is judged by being among the categories, and not by the bounds."""
        return self.kind == "text" or (self.sensitive and not self.edges)

    def accepts(self, kind: Kind | None) -> bool:
        """Whether values of that kind can be read as this column. A boolean is 0 or 1."""
        return kind == self.kind or {kind, self.kind} == {"number", "boolean"}

    def bands_of(self, numbers: Floats) -> Floats:
        """Replace each number by the one that stands for its band."""
        stand_ins: Floats = np.array(self.categories, float)
        found = stand_ins[np.searchsorted(self.edges, numbers, side="right")]
        return np.where(np.isnan(numbers), np.nan, found)

    def banded(self, values: pd.Series) -> pd.Series:
        """The values as groups tell them apart, which is by band if the column has bands."""
        if not self.edges:
            return values
        return pd.Series(self.bands_of(values.to_numpy()), values.index, name=values.name)

    @cached_property
    def other(self) -> str:
        """The name that all new and rare categories go by."""
        name = "(other)"
        while name in self.categories:
            name += "_"
        return name

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The category of each folded spelling that fits exactly one."""
        names = [str(category) for category in self.categories]
        direct, derived = defaultdict(list), defaultdict(list)
        for name in names:
            direct[fold(name)].append(name)
            for spelling in sorted(spellings_of(name)):
                derived[spelling].append(name)
        found = {key: fits[0] for key, fits in (derived | direct).items() if len(fits) == 1}
        return {
            key: name for key, name in (dict(self.aliases) | found).items() if key not in self.marks
        }

    @cached_property
    def dtype(self) -> pd.CategoricalDtype:
        """The type that a text column is read as. Its last category is `other`."""
        return pd.CategoricalDtype(pd.Index([*self.categories, self.other], dtype=object))

    @cached_property
    def _numbers(self) -> tuple[dict[object, int], dict[str, int]]:
        known: dict[object, int] = {name: number for number, name in enumerate(self.categories)}
        folded = {spelling: known[name] for spelling, name in self.spellings.items()}
        return known, folded | dict.fromkeys(map(str, self.marks), -1)

    def number_of(self, text: str) -> int:
        """The position of a text's category in `dtype`, or -1 if the text stands for missing."""
        known, folded = self._numbers
        return known[text] if text in known else folded.get(fold(text), len(known))

    def show(self, value: Value) -> str:
        """A value of this column as a person would write it. In a banded column, its band."""
        if not self.edges or value is None:
            return self.written(value)
        band = bisect_right(self.edges, float(value))
        edges = [self.written(edge) for edge in self.edges]
        if band == 0:
            return f"under {edges[0]}"
        if band == len(edges):
            return f"{edges[-1]} and over"
        return f"{edges[band - 1]} to under {edges[band]}"

    def written(self, value: Value) -> str:
        """The value itself as a person would write it, even in a banded column."""
        if value is None:
            return "NULL"
        if isinstance(value, str):
            return value
        if self.kind == "boolean" and value in (0, 1):
            return "true" if value else "false"
        if self.kind == "date" and abs(value) < 100_000:
            return str(pd.Timestamp(round(value * 86_400), unit="s")).removesuffix(" 00:00:00")
        return repr(float(value)).removesuffix(".0")
