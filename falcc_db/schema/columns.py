"""The columns of a model, as they were in training."""

import string
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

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
    has_gaps: bool = False
    typical: float = 0.0
    """The median, which the neutral rule reads in place of an unusable number."""
    categories: tuple[str, ...] | tuple[float, ...] = ()
    """The known values of a text column or a sensitive one, commonest first."""
    sensitive: bool = False
    long_digits: bool = False
    """Decimals of over 15 digits, which not every engine converts to the nearest double."""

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
        return {key: fits[0] for key, fits in (derived | direct).items() if len(fits) == 1}

    def show(self, value: Value) -> str:
        """A value of this column as a person would write it."""
        if value is None:
            return "NULL"
        if isinstance(value, str):
            return value
        if self.kind == "boolean" and value in (0, 1):
            return "true" if value else "false"
        if self.kind == "date" and abs(value) < 100_000:
            return str(pd.Timestamp(round(value * 86_400), unit="s")).removesuffix(" 00:00:00")
        return repr(float(value)).removesuffix(".0")
