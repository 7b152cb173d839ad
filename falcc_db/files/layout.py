"""Find the table among the rows of a text file or a sheet: its header, its body and its end."""

import re
from array import array
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from falcc_db.errors import DataError
from falcc_db.files.file import Cell, Grid, as_text, filled_texts
from falcc_db.files.footers import NUMERIC, refuse_non_people
from falcc_db.files.notation import Notation, name_key, trim

Row: TypeAlias = tuple[int, list[Cell]]
"""A row's number in the file, and its cells."""

HEADER_WITHIN = 100
BATCH = 500
SHARED_TEXTS = 20_000
_RULE = re.compile(r"[-–—=\s]*")


@dataclass(frozen=True)
class Header:
    index: int
    names_found: int
    breadth: int

    @property
    def fit(self) -> tuple[int, int]:
        return self.names_found, self.breadth


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> Header:
    """The first row that holds most of the `wanted` names, which no title or data row does."""
    keys = set(map(name_key, wanted))
    candidates = [Header(0, 0, 0)]
    for index, (_, cells) in enumerate(rows[:HEADER_WITHIN]):
        filled = filled_texts(cells)
        found = len(keys.intersection(map(name_key, filled)))
        # With none of the names, the row with most words is the one to show in the error.
        words = sum(not NUMERIC.fullmatch(text) for text in filled)
        candidates.append(Header(index, found, min(len(filled), 2) if found else words))
    return max(candidates, key=lambda header: header.fit)


def lay_out(
    path: Path, notation: Notation, rows: Iterator[Row], header: Header, *, is_sheet: bool
) -> Grid:
    unit = "row" if is_sheet else "line"
    top = list(islice(rows, header.index + 1))
    if not top or not filled_texts(top[-1][1]):
        raise DataError(f"{path} is empty. Give a table with a header row.")
    *above, (header_number, titles) = top
    names = [as_text(title) for title in titles]
    body = _Body(path, unit, titles, len(names) if is_sheet else _named_width(names))
    for number, cells in above:
        filled = filled_texts(cells)
        if len(filled) > max(2, body.width / 2) and any(map(NUMERIC.fullmatch, filled)):
            raise DataError(
                f"{path}, {unit} {number} looks like data, but is above the header in {unit} "
                f"{header_number}. Move it below the header, or delete it."
            )
    if any(filled_texts(cells) for _, cells in above):
        body.notes.append(f"The header is in {unit} {header_number}. What is above it was skipped.")
    body.gather(rows, notation.skip_footer or 0)
    kept = [n for n, cells in enumerate(body.columns) if trim(names[n]) or filled_texts(set(cells))]
    columns = [body.columns[n] for n in kept]
    grid = Grid(path, notation, [names[n] for n in kept], columns, body.numbers, unit)
    grid.notes += body.notes
    if grid.rows and notation.skip_footer != 0:
        refuse_non_people(grid, columns, body.lone_cells)
    return grid


class _Body:
    """The rows below the header, gathered into columns."""

    def __init__(self, path: Path, unit: str, titles: list[Cell], width: int) -> None:
        self._path, self._unit, self._titles, self.width = path, unit, titles, width
        self._first_length = 0
        self.columns: list[list[Cell]] = [[] for _ in range(width)]
        self.numbers = array("q")
        self.notes: list[str] = []
        self.lone_cells: list[int] = []
        """The rows with only one cell filled."""

    def gather(self, rows: Iterable[Row], footer: int) -> None:
        data = self._data(rows, footer)
        shared: list[dict[str, str]] = [{} for _ in self.columns]
        while batch := list(islice(data, BATCH)):
            batch_columns = zip(*batch, strict=False)
            for column, known, cells in zip(self.columns, shared, batch_columns, strict=False):
                # One object for each repeated text takes a fraction of the memory.
                column += map(known.setdefault, cells, cells) if self._unit == "line" else cells
                if len(known) > SHARED_TEXTS:
                    known.clear()

    def _data(self, rows: Iterable[Row], footer: int) -> Iterator[list[Cell]]:
        held: deque[Row] = deque()
        skipped = []
        for row in rows:
            number, cells = row
            if cells == self._titles or _is_rule(cells):
                skipped += [number] if filled_texts(cells) else []
                continue
            if footer:
                held.append(row)
                if len(held) <= footer:
                    continue
                number, cells = held.popleft()
            self._first_length = self._first_length or len(cells)
            if not len(cells) == self.width == self._first_length:
                self._require_aligned(number, cells)
            if cells.count("") == len(cells) - 1:
                self.lone_cells.append(len(self.numbers))
            self.numbers.append(number)
            yield cells
        if skipped:
            listed = ", ".join(map(str, skipped[:10])) + (", …" if skipped[10:] else "")
            self.notes.append(f"Skipped, as dashes or a repeated header: {self._unit} {listed}.")

    def _require_aligned(self, number: int, cells: list[Cell]) -> None:
        """Empty cells past the header are harmless only if every row has them.

        Otherwise an unquoted separator may have pushed the row's values to the right.
        """
        longest = max(len(self._titles), self._first_length)
        shortest = self.width if longest == len(self._titles) else longest
        if shortest <= len(cells) <= longest and not filled_texts(cells[self.width :]):
            return
        count = len(cells)
        if self.width <= count < shortest:
            number, count = self.numbers[0], self._first_length
        raise DataError(
            f"{self._path}, line {number} has {count} cell{'s' * (count != 1)}, but the header "
            f"names {self.width} columns. Give it one cell for each column, with quotes around a "
            "value that holds the separator. If it is a footer, give --skip-footer N."
        )


def _named_width(names: list[str]) -> int:
    return max(position for position, name in enumerate(names, 1) if trim(name))


def _is_rule(cells: list[Cell]) -> bool:
    """Whether the row is empty, or a line of dashes."""
    for cell in cells:
        if not isinstance(cell, str) or cell.isalnum() or not _RULE.fullmatch(cell):
            return False
    return True
