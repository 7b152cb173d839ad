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
from falcc_db.files.file import Cell, Grid, as_text, shown
from falcc_db.files.notation import Notation, name_key, trim

Row: TypeAlias = tuple[int, list[Cell]]
"""A row's number in the file, and its cells."""

HEADER_WITHIN = 100
BATCH = 500
SHARED_TEXTS = 20_000
ROWS_COMPARED = 100
_NUMERIC = re.compile(r"[\W\d]*\d[\W\d]*")
_RULE = re.compile(r"[-–—=\s]*")
_TOTAL = re.compile(r"\s*((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal)\W*", re.IGNORECASE)
_FOOTER_FIX = "Delete it, or leave out the last rows with --skip-footer N."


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
        filled = _filled(cells)
        found = len(keys.intersection(map(name_key, filled)))
        # With none of the names, the row with most words is the one to show in the error.
        words = sum(not _NUMERIC.fullmatch(text) for text in filled)
        candidates.append(Header(index, found, min(len(filled), 2) if found else words))
    return max(candidates, key=lambda header: header.fit)


def lay_out(
    path: Path, notation: Notation, rows: Iterator[Row], header: Header, *, is_sheet: bool
) -> Grid:
    unit = "row" if is_sheet else "line"
    top = list(islice(rows, header.index + 1))
    if not top or not _filled(top[-1][1]):
        raise DataError(f"{path} is empty. Give a table with a header row.")
    *above, (header_number, titles) = top
    names = [as_text(title) for title in titles]
    body = _Body(path, unit, titles, len(names) if is_sheet else _named_width(names))
    for number, cells in above:
        filled = _filled(cells)
        if len(filled) > max(2, body.width / 2) and any(map(_NUMERIC.fullmatch, filled)):
            raise DataError(
                f"{path}, {unit} {number} looks like data, but is above the header in {unit} "
                f"{header_number}. Move it below the header, or delete it."
            )
    if any(_filled(cells) for _, cells in above):
        body.notes.append(f"The header is in {unit} {header_number}. What is above it was skipped.")
    body.gather(rows, notation.skip_footer or 0)
    kept = [n for n, cells in enumerate(body.columns) if trim(names[n]) or _filled(set(cells))]
    columns = [body.columns[n] for n in kept]
    grid = Grid(path, notation, [names[n] for n in kept], columns, body.numbers, unit)
    grid.notes += body.notes
    _refuse_footer(grid, columns)
    return grid


class _Body:
    """The rows below the header, gathered into columns."""

    def __init__(self, path: Path, unit: str, titles: list[Cell], width: int) -> None:
        self._path, self._unit, self._titles, self.width = path, unit, titles, width
        self._first_length = 0
        self.columns: list[list[Cell]] = [[] for _ in range(width)]
        self.numbers = array("q")
        self.notes: list[str] = []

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
                skipped += [number] if _filled(cells) else []
                continue
            if footer:
                held.append(row)
                if len(held) <= footer:
                    continue
                number, cells = held.popleft()
            self._first_length = self._first_length or len(cells)
            if not len(cells) == self.width == self._first_length:
                self._require_aligned(number, cells)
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
        if shortest <= len(cells) <= longest and not _filled(cells[self.width :]):
            return
        count = len(cells)
        if self.width <= count < shortest:
            number, count = self.numbers[0], self._first_length
        raise DataError(
            f"{self._path}, line {number} has {count} cell{'s' * (count != 1)}, but the header "
            f"names {self.width} columns. Give it one cell for each column, with quotes around a "
            "value that holds the separator. If it is a footer, give --skip-footer N."
        )


def _refuse_footer(grid: Grid, columns: list[list[Cell]]) -> None:
    """A total or a closing remark that has as many cells as a person's row must not pass as one."""
    if not grid.rows or grid.notation.skip_footer == 0:
        return
    last = grid.rows - 1
    totals = {cell for cell in set(columns[0]) if isinstance(cell, str) and _TOTAL.fullmatch(cell)}
    suspects = [row for row, cell in enumerate(columns[0]) if cell in totals] if totals else []
    for row in [*suspects, last]:
        filled = _filled(column[row] for column in columns)
        words = [text for text in filled if not _NUMERIC.fullmatch(text)]
        is_total = len(words) == 1 and _TOTAL.fullmatch(words[0]) and words[0] == filled[0]
        is_sparse = len(filled) < len(columns)
        if (is_total and (is_sparse or row == last)) or (
            row == last and _is_unlike_the_rest(columns, filled, words)
        ):
            raise DataError(
                f"{grid.path}, {grid.place(row)} starts with {shown(filled[0])}, and looks like a "
                f"total or a footer. {_FOOTER_FIX} If it is a row like any other, give "
                "--skip-footer 0."
            )


def _is_unlike_the_rest(columns: list[list[Cell]], filled: list[str], words: list[str]) -> bool:
    """Whether the last row is a lone remark, or sums with nothing in the first column."""
    earlier = [column[-ROWS_COMPARED:-1] for column in columns]
    lacking = [
        position
        for position, cells in enumerate(earlier)
        if cells and len(_filled(cells)) == len(cells) and not _filled(columns[position][-1:])
    ]
    is_remark = len(filled) == len(words) == 1
    return len(lacking) >= 2 and (is_remark or (lacking[0] == 0 and len(words) <= 1))


def _filled(cells: Iterable[Cell]) -> list[str]:
    return [text for cell in cells if (text := trim(as_text(cell)))]


def _named_width(names: list[str]) -> int:
    return max(position for position, name in enumerate(names, 1) if trim(name))


def _is_rule(cells: list[Cell]) -> bool:
    """Whether the row is empty, or a line of dashes."""
    for cell in cells:
        if not isinstance(cell, str) or cell.isalnum() or not _RULE.fullmatch(cell):
            return False
    return True
