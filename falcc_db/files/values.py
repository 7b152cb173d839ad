"""Read a column as numbers, dates or booleans: all of it in one way, or not at all."""

import math
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from falcc_db.errors import DataError
from falcc_db.files.dates import SHORT_YEAR, DateReader
from falcc_db.files.file import Cell, File, Typed, as_text, moments, shown
from falcc_db.files.notation import Notation, plain, trim
from falcc_db.files.numbers import CURRENCY, NumberReader

Reader: TypeAlias = Callable[[str], Any]
"""Gives a text's value, or None."""

TRUTHS = {"true": 1.0, "false": 0.0}
_ANSWERS = {
    **TRUTHS,
    **dict.fromkeys(["t", "yes", "y", "1", "1.0", "1,0"], 1.0),
    **dict.fromkeys(["f", "no", "n", "0", "0.0", "0,0"], 0.0),
}
_DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\. ?\d{4}")
EVIDENCE_ROWS = 1_000
DOUBTS_PER_SIGN = 20


@dataclass(frozen=True)
class Styles:
    """The ways in which a kind of value may be written, each by the option that picks it."""

    noun: str
    readers: Mapping[str, Reader]

    def fitting(self, texts: Sequence[str]) -> dict[str, list[Any]]:
        """The values in each style that reads all of the texts."""
        found = {}
        for option, read in self.readers.items():
            values = []
            for value in map(read, texts):
                if value is None:
                    break
                values.append(value)
            else:
                found[option] = values
        return found

    def reads(self, text: str) -> bool:
        return any(read(text) is not None for read in self.readers.values())


def number_styles(notation: Notation) -> Styles:
    marks = notation.decimal or ".,"
    return Styles("number", {f"--decimal {m}": NumberReader(m, notation.percent) for m in marks})


def date_styles(notation: Notation) -> Styles:
    orders = {"--day-first": True, "--month-first": False}
    readers = {
        option: DateReader(day_first, notation.date_format)
        for option, day_first in orders.items()
        if notation.day_first in (None, day_first)
    }
    return Styles("date", readers)


def present(cells: Iterable[Cell], notation: Notation) -> dict[Cell, str]:
    """The distinct cells that are not gaps, each with its trimmed text."""
    gaps = notation.gaps
    return {
        cell: text
        for cell in dict.fromkeys(cells)
        if cell is not None
        and (text := trim(cell if isinstance(cell, str) else as_text(cell))).lower() not in gaps
    }


class ValueReader:
    """`or_else` is one more fix to offer for a cell that cannot be read."""

    def __init__(self, file: File, position: int, or_else: str = "") -> None:
        self._file, self._position, self._or_else = file, position, or_else
        self._cells = file.cells(position)
        self.texts = present(self._cells, file.notation)
        self._joined = "".join(self.texts.values())

    def numbers(self) -> Typed:
        typed = {c: _as_float(c) for c in self.texts if isinstance(c, int | float | Decimal)}
        self._require_one_currency()
        is_plain = self._file.presumes_point and "," not in self._joined
        presumed = "--decimal ." if is_plain else None
        values = self._settle(number_styles(self._file.notation), typed, presumed)
        return Typed(np.array(list(map(values.get, self._cells)), float), "DOUBLE")

    def dates(self) -> Typed:
        typed = {cell: cell for cell in self.texts if isinstance(cell, datetime)}
        styles = date_styles(self._file.notation)
        self._require_unswapped(typed, styles)
        is_dotted = any(map(_DOTTED_DATE.match, self.texts.values()))
        values = self._settle(styles, typed, "--day-first" if is_dotted else None)
        return moments(list(map(values.get, self._cells)))

    def booleans(self) -> Typed:
        styles = Styles("boolean", {"": lambda text: _ANSWERS.get(plain(text).lower())})
        values = self._settle(styles, {}, None)
        return Typed(np.array(list(map(values.get, self._cells)), float), "BOOLEAN")

    def _settle(
        self, styles: Styles, typed: dict[Cell, Any], presumed: str | None
    ) -> dict[Cell, Any]:
        """The value of each distinct cell, in the one style that the file leaves possible."""
        spelled = {c: t for c, t in self.texts.items() if c not in typed} if typed else self.texts
        fitting = styles.fitting(list(spelled.values()))
        if not fitting:
            raise self._unreadable(styles, spelled)
        values, *rivals = fitting.values()
        if rivals:
            pairs = zip(spelled, values, rivals[0], strict=True)
            doubtful = next((cell for cell, one, other in pairs if one != other), None)
        else:
            doubtful = _thinly_settled(styles, spelled)
        if doubtful is not None:
            signs = self._styles_elsewhere(styles) | ({presumed} if presumed else set())
            if len(signs) != 1 or not signs <= fitting.keys():
                meanings = _either(
                    as_text(read(spelled[doubtful])).removesuffix(".0")
                    for read in styles.readers.values()
                )
                raise self._fault(
                    doubtful, f"which may be {meanings}. Say which: {_either(styles.readers)}"
                )
            values = fitting[signs.pop()]
        return typed | dict(zip(spelled, values, strict=True))

    def _styles_elsewhere(self, styles: Styles) -> set[str]:
        """The styles that the file's other columns can only be read in."""
        file = self._file
        if styles.noun not in file.styles_shown:
            file.styles_shown[styles.noun] = {
                position: _only_style(styles, file.cells(position)[:EVIDENCE_ROWS], file.notation)
                for position in range(len(file.names))
                if file.declared_kind(position) is None
            }
        by_column = file.styles_shown[styles.noun].items()
        return {style for position, style in by_column if style and position != self._position}

    def _unreadable(self, styles: Styles, spelled: dict[Cell, str]) -> DataError:
        for cell, text in spelled.items():
            if not styles.reads(text):
                return self._fault(cell, self._why_not(styles, text) + self._or_else)
        first, second = sorted(
            (
                next(cell for cell, text in spelled.items() if read(text) is None)
                for read in styles.readers.values()
            ),
            key=self._cells.index,
        )
        return self._fault(
            second,
            f"but {self._file.locate(self._position, first)} has {shown(first)}. "
            f"Write all of its {styles.noun}s in one way.{self._or_else}",
        )

    def _why_not(self, styles: Styles, text: str) -> str:
        if styles.noun == "number" and text.endswith("%") and not self._file.notation.percent:
            return "and 5% may be 0.05 or 5. Say which: --percent fraction or --percent points"
        if styles.noun == "date" and SHORT_YEAR.fullmatch(text):
            return (
                "which names no century. Write years in full, or give a format such as "
                "--date-format %d/%m/%y, which reads years as 1969 to 2068."
            )
        if styles.noun == "date" and text.replace(".", "", 1).isdecimal():
            return (
                "which is a number, not a date. If it is a spreadsheet's count of days, "
                "format the column as dates there."
            )
        under = f" under {_either(styles.readers)}" if len(styles.readers) == 1 else ""
        fix = {
            "number": f"which is not a number{under}. Correct it",
            "date": f"which is not a date{under}. Write it as 2024-01-31, give --date-format",
            "boolean": "which is not true or false. Correct it",
        }[styles.noun]
        return f"{fix}, or give --missing {shlex.quote(text[:40])} if it marks a missing value."

    def _require_one_currency(self) -> None:
        symbols = list(dict.fromkeys(re.findall(CURRENCY, self._joined)))
        if len(symbols) > 1:
            cell = next(cell for cell, text in self.texts.items() if symbols[1] in text)
            raise self._fault(cell, f"but also amounts in {symbols[0]}. Convert to one currency.")

    def _require_unswapped(self, typed: dict[Cell, datetime], styles: Styles) -> None:
        """A spreadsheet that expects months first takes 01/02 wrongly, and leaves 13/02 as text."""
        if not typed or any(moment.day > 12 for moment in typed.values()):
            return
        for cell, text in self.texts.items():
            if cell not in typed and len(styles.fitting([text])) == 1 < len(styles.readers):
                raise self._fault(
                    cell,
                    "as text, among dates whose day and month the spreadsheet may have swapped. "
                    f"Check those dates, then give {_either(styles.readers)}.",
                )

    def _fault(self, cell: Cell, problem: str) -> DataError:
        return self._file.fault(self._position, cell, problem)


def _only_style(styles: Styles, cells: list[Cell], notation: Notation) -> str | None:
    spelled = {c: text for c, text in present(cells, notation).items() if isinstance(c, str)}
    fitting = styles.fitting(list(spelled.values()))
    return min(fitting) if len(fitting) == 1 and not _thinly_settled(styles, spelled) else None


def _thinly_settled(styles: Styles, spelled: dict[Cell, str]) -> Cell:
    """A cell with two meanings, if the cells that rule one out are so few that they may be typos.

    One 12,5 must not turn a thousand amounts like 1,234 into fractions.
    """
    doubtful, deciding = [], 0
    for cell, text in islice(spelled.items(), EVIDENCE_ROWS):
        meanings = {read(text) for read in styles.readers.values()}
        if None in meanings:
            deciding += 1
        elif len(meanings) > 1:
            doubtful.append(cell)
    return doubtful[0] if len(doubtful) > DOUBTS_PER_SIGN * max(deciding, 1) else None


def _either(options: Iterable[str]) -> str:
    return " or ".join(options)


def _as_float(number: float | Decimal) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
