"""An opened file: named columns of cells, before anything is made of them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from falcc_db.errors import DataError
from falcc_db.files.notation import Notation, name_key, trim
from falcc_db.schema.columns import Kind

Cell: TypeAlias = Any
"""Text, None, or a value that the file itself gives a type, as a workbook does to a number."""

LONGEST_SHOWN = 60
EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Typed:
    """A column for DuckDB, and the SQL type to cast it to."""

    values: Any
    type: str


def as_text(cell: Cell) -> str:
    """A typed cell as a person would write it."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, datetime) and cell.time() == time() and not cell.tzinfo:
        return str(cell.date())
    return str(cell)


def filled_texts(cells: Iterable[Cell]) -> list[str]:
    return [text for cell in cells if (text := trim(as_text(cell)))]


def texts(values: Sequence[str | None]) -> Typed:
    return Typed(pd.Series(values, dtype=object), "VARCHAR")


def moments(values: Sequence[datetime | None]) -> Typed:
    has_times = any(value.time() != time() for value in set(values) if value)
    return Typed(np.array(values, "datetime64[us]"), "TIMESTAMP" if has_times else "DATE")


def shown(cell: Cell) -> str:
    text = as_text(cell)
    return repr(text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…")


class File(ABC):
    scan: str | None = None
    """SQL for the columns that DuckDB reads by itself, which it names c0, c1, …"""
    has_nulls = False
    """The format tells a missing value from an empty text."""
    presumes_point = False
    """1.234 is a little over one, unless the file shows otherwise."""

    def __init__(self, path: Path, notation: Notation, names: list[str], rows: int) -> None:
        self.path, self.notation, self.names, self.rows = path, notation, names, rows
        self.notes: list[str] = []
        self.styles_shown: dict[str, dict[int, str | None]] = {}
        """How each column writes numbers or dates. Kept, since every other column may ask."""

    @abstractmethod
    def cells(self, position: int) -> list[Cell]:
        """A column's cells. Booleans come as text, since Python takes True and 1 for one key."""

    @abstractmethod
    def written(self, position: int, *, keep_types: bool) -> Typed | None:
        """A column as it went in, or None where `scan` has it."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a user finds the row."""

    def declared_kind(self, position: int) -> Kind | None:
        """What the format says of a whole column."""
        return None

    def find(self, name: str, others: Collection[str] = ()) -> int:
        """The column of that name. A column that one of `others` names exactly is spoken for."""
        found = [
            position
            for position, own in enumerate(self.names)
            if own == name or (own not in others and name_key(own) == name_key(name))
        ]
        if len(found) > 1:
            twins = " and ".join(repr(self.names[position]) for position in found)
            raise DataError(f"{self.path} has the columns {twins}. Rename all but one.")
        if not found:
            listed = ", ".join(map(trim, self.names[:30])) + (", …" if self.names[30:] else "")
            raise DataError(
                f"The column {name!r} is missing. Add or rename it. {self.path} has: {listed}"
            )
        return found[0]

    def position_of(self, name: str) -> int:
        """The column that a user names. An exact name settles which of two alike is meant."""
        return self.find(name, self.names if name in self.names else ())

    def spelling_of(self, name: str) -> str:
        return trim(self.names[self.position_of(name)])

    def locate(self, position: int, cell: Cell) -> str:
        return self.place(self.cells(position).index(cell))

    def fault(self, position: int, cell: Cell, problem: str) -> DataError:
        return DataError(
            f"{self.path}, {self.locate(position, cell)}: the column "
            f"{trim(self.names[position])!r} holds {shown(cell)}, {problem}"
        )


class Grid(File):
    """A file whose cells Python holds. `numbers` gives each row's line, which `unit` names."""

    def __init__(
        self,
        path: Path,
        notation: Notation,
        names: list[str],
        columns: list[list[Cell]],
        numbers: Sequence[int],
        unit: str,
    ) -> None:
        super().__init__(path, notation, names, len(numbers))
        self._columns, self._numbers, self._unit = columns, numbers, unit
        self._types = [set(map(type, column)) for column in columns]

    def cells(self, position: int) -> list[Cell]:
        column = self._columns[position]
        if bool not in self._types[position]:
            return column
        return [as_text(cell) if isinstance(cell, bool) else cell for cell in column]

    def written(self, position: int, *, keep_types: bool) -> Typed:
        gap = None if self.has_nulls else ""
        column = [None if cell == gap else cell for cell in self._columns[position]]
        types = set(map(type, column)) - {type(None)}
        if types <= {str}:
            return texts(column)
        if keep_types:
            if types == {bool}:
                return Typed(pd.array(column, "boolean"), "BOOLEAN")
            if types == {datetime}:
                return moments(column)
            largest = max((abs(cell) for cell in column if type(cell) is int), default=0)
            if types == {int} and largest <= np.iinfo(np.int64).max:
                return Typed(pd.array(column, "Int64"), "BIGINT")
            if types <= {int, float} and largest <= EXACT_INTEGERS:
                return Typed(np.array(column, float), "DOUBLE")
        return texts([None if cell is None else as_text(cell) for cell in column])

    def place(self, row: int) -> str:
        return f"{self._unit} {self._numbers[row]}"
