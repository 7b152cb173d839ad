"""An opened file, whose cells are in a DuckDB table just as they were written."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from falcc_db.engines.duckdb.engine import DuckDBEngine, translated_errors
from falcc_db.errors import DataError
from falcc_db.files.notation import Notation, name_key
from falcc_db.profile.spellings import trim
from falcc_db.schema.columns import Kind

LONGEST_SHOWN = 60
FETCHED = 10_000
_TYPES = (["BOOLEAN"], ["BIGINT"], ["DOUBLE", "BIGINT"], ["DATE"], ["TIMESTAMP", "DATE"])
"""The first type of each list can hold the others."""


def literal(text: str | None) -> str:
    """Write a text as SQL. A statement would end at a NUL, so that is written as a call."""
    return DuckDBEngine.dialect.literal(text).replace("\0", "' || chr(0) || '")


def shown(text: str) -> str:
    return repr(text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…")


@dataclass
class File:
    """The table has the columns c0, c1, … and its `rowid` counts the file's rows from 0."""

    engine: DuckDBEngine
    table: str
    source: str
    """The file's name in messages."""
    scratch: Path
    notation: Notation
    names: dict[int, str] = field(default_factory=dict)
    """The header's text for the column at each position."""
    locate: Callable[[int], str] = str
    """This says where a user finds a row, as in `a.csv, line 7`."""
    kinds: dict[int, Kind | None] = field(default_factory=dict)
    """What Parquet says of each column. In the other formats, every cell is loaded as text."""
    has_cell_types: bool = False
    """Whether the columns t0, t1, … name each cell's own SQL type, as for a workbook or JSON."""
    has_nulls: bool = False
    """Whether the format tells a missing value from an empty text."""
    presumes_point: bool = False
    """Whether 1.234 is a little over one, unless the file shows otherwise."""
    notes: list[str] = field(default_factory=list)
    styles_shown: dict[str, dict[int, str]] = field(default_factory=dict)
    """How each column writes numbers or dates. It is kept because every other column may ask."""

    @cached_property
    def rows(self) -> int:
        return self.select("count(*)", "TRUE")[0][0]

    def text(self, position: int) -> str:
        """Return SQL for a cell as text."""
        cell = f"c{position}::VARCHAR"
        return f"nullif({cell}, 'nan')" if self.kinds.get(position) == "number" else cell

    def is_stored_number(self, position: int) -> str:
        """Return SQL for whether the file itself says that a cell is a number."""
        if self.has_cell_types:
            return f"t{position} IN ('BIGINT', 'DOUBLE')"
        return str(self.kinds.get(position) == "number")

    def written(self, position: int, *, keep_types: bool) -> str:
        """Return SQL for a column as it went in. A column of mixed types is text."""
        cell = f"c{position}" if self.has_nulls else f"nullif(c{position}, '')"
        if not (keep_types and self.has_cell_types):
            return cell
        types = {t for (t,) in self.select(f"DISTINCT t{position}", f"{cell} IS NOT NULL")}
        shared = next((each[0] for each in _TYPES if types and types <= set(each)), None)
        # A whole number with more digits than the type holds stays text.
        is_long = f"regexp_full_match({cell}, '-?[0-9]{{16,}}')"
        is_long += f" AND TRY_CAST({cell} AS BIGINT) IS NULL" if shared == "BIGINT" else ""
        return f"{cell}::{shared}" if shared and self.first_row(is_long) is None else cell

    def alike(self, name: str, others: Collection[str] = ()) -> list[int]:
        """Find the columns of that name. One that is named exactly in `others` is spoken for."""
        found = [
            position
            for position, own in self.names.items()
            if own == name or (own not in others and name_key(own) == name_key(name))
        ]
        if not found:
            names = list(map(trim, self.names.values()))
            listed = ", ".join(names[:30]) + (", …" if names[30:] else "")
            raise DataError(
                f"The column {name!r} is missing. Add or rename it. {self.source} has: {listed}"
            )
        return found

    def named(self, name: str) -> list[int]:
        """Find the columns that a user names. An exact name settles which of two is meant."""
        names = set(self.names.values())
        return self.alike(name, names if name in names else ())

    def only(self, positions: list[int], fix: str = "Rename all but one.") -> int:
        """Columns that share a name count as one column if their cells are the same too."""
        first, *twins = positions
        for twin in twins:
            row = self.first_row(f"{self.text(first)} IS DISTINCT FROM {self.text(twin)}")
            if row is not None:
                raise DataError(
                    f"{self.locate(row)}: the columns {self.names[first]!r} and "
                    f"{self.names[twin]!r} go by one name, but differ. {fix}"
                )
        return first

    def select(self, values: str, condition: str) -> list[tuple[Any, ...]]:
        return self.engine.rows(f"SELECT {values} FROM {self.table} WHERE {condition}")

    def streamed(self, query: str) -> Iterator[Any]:
        """Yield a query's rows without holding them all. The next query would end them."""
        with translated_errors():
            self.engine.conn.execute(query)
            while rows := self.engine.conn.fetchmany(FETCHED):
                yield from rows

    def first_row(self, condition: str) -> int | None:
        return self.select("min(rowid)", condition)[0][0]

    def cell(self, position: int, row: int) -> str:
        return self.select(self.text(position), f"rowid = {row}")[0][0]

    def fault(self, position: int, row: int, problem: str) -> DataError:
        return DataError(
            f"{self.locate(row)}: the column {trim(self.names[position])!r} holds "
            f"{shown(self.cell(position, row))}, {problem}"
        )
