"""Find the table among the rows of a text file or a sheet: its header, its body and its end."""

import csv
import glob
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

from falcc_db.errors import DataError
from falcc_db.files.file import File, literal, shown
from falcc_db.files.footers import LONGEST_FOOTER, NUMERIC, filled
from falcc_db.files.notation import name_key
from falcc_db.profile.spellings import trim

Row: TypeAlias = tuple[int, list[str]]
"""A row's number in the file, and its cells."""

HEADER_WITHIN = 100
RULE = re.compile("[-–—=\\s\\x00\u00a0\u200b\ufeff]*")
"""A row whose cells all look like this is empty, or is a line of dashes."""
MEGABYTES, MEGABYTES_PER_COLUMN, THREADS = 400, 2, 4


class Header(NamedTuple):
    fit: tuple[int, int]
    """How many of the wanted names the row has, and then how many cells."""
    position: int


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> Header:
    """Find the first row that holds most of the `wanted` names, as no title or data row does."""
    keys = set(map(name_key, wanted))
    candidates = [Header((0, 0), 0)]
    for index, (_, cells) in enumerate(rows[:HEADER_WITHIN]):
        texts = filled(cells)
        found = len(keys.intersection(map(name_key, texts)))
        # If no row has any of the names, the first full row is the one to show in the error.
        candidates.append(Header((found, min(len(texts), 2) if found else len(texts)), index))
    return max(candidates, key=lambda header: header.fit)


def take_header(
    file: File, top: Sequence[Row], header: Header, wanted: Collection[str], unit: str
) -> list[str]:
    """Check the header and the rows above it, and return its cells. `unit` is line or row."""
    if not any(header.fit):
        raise DataError(f"{file.source} is empty. Give a table with a header row.")
    *above, (number, titles) = top[: header.position + 1]
    # One name proves little, since the column `approved` may hold the value `approved`.
    is_unnamed = header.fit[0] < min(2, len(set(wanted)))
    if is_unnamed and any(map(NUMERIC.fullmatch, filled(titles))):
        raise DataError(
            f"{file.source} seems to have no header: {unit} {number} looks like data. Add a first "
            f"{unit} that names each column, among them {', '.join(map(repr, [*wanted][:30]))}. "
            "If it has a header, check those names."
        )
    for earlier, cells in above:
        texts = filled(cells)
        if len(texts) > max(2, len(filled(titles)) / 2) and any(map(NUMERIC.fullmatch, texts)):
            raise DataError(
                f"{file.source}, {unit} {earlier} looks like data, but is above the header in "
                f"{unit} {number}. Move it below the header, or delete it."
            )
    if any(filled(cells) for _, cells in above):
        file.notes.append(f"The header is in {unit} {number}. What is above it was skipped.")
    return titles


def body(file: File, rows: Iterable[Row], titles: list[str], unit: str) -> Iterator[Row]:
    """Yield the rows below the header, but for empty ones, rules, repeated headers and a footer."""
    held: deque[Row] = deque()
    skipped: list[str] = []
    for row in rows:
        number, cells = row
        is_header = bool(cells) and cells[1:] == titles[1:] and trim(cells[0]) == trim(titles[0])
        if is_header or all(map(RULE.fullmatch, cells)):
            if len(skipped) <= 10 and filled(cells):
                skipped.append(str(number) if len(skipped) < 10 else "…")
            continue
        held.append(row)
        if len(held) > (file.notation.skip_footer or 0):
            yield held.popleft()
    if skipped:
        file.notes.append(f"Skipped, as dashes or a repeated header: {unit} {', '.join(skipped)}.")


def aligned(file: File, rows: Iterator[Row], titles: list[str], width: int) -> Iterator[list[str]]:
    """Yield each line's cells, and refuse a line that has too few or too many.

    Empty cells past the header are harmless only if every line has them. Otherwise a separator
    that is not in quotes may have pushed a line's values to the right.
    """
    first: Row | None = None
    for number, cells in rows:
        first = first or (number, cells)
        longest = max(len(titles), len(first[1]))
        shortest = width if longest == len(titles) else longest
        if shortest <= len(cells) <= longest and not (cells[width:] and filled(cells[width:])):
            yield cells[:width]
            continue
        rest = [len(later) for _, later in islice(rows, LONGEST_FOOTER)]
        fix = "If it is a remark, delete it."
        if width <= len(cells) < shortest:
            number, cells = first
        elif len(rest) < LONGEST_FOOTER and width not in rest:
            footer = len(rest) + 1 + (file.notation.skip_footer or 0)
            fix = f"If it is a footer, give --skip-footer {footer}."
        raise DataError(
            f"{file.source}, line {number} has {len(cells)} cell{'s' * (len(cells) != 1)}, but the "
            f"header names {width} columns. It starts with {shown(filled(cells)[0])}. {fix} "
            "Otherwise give it one cell for each column, with quotes around a value that holds "
            "the separator."
        )


def scan(path: Path, width: int, more: str, separator: str = ",") -> str:
    """Return SQL that reads `width` cells of text from each line, and guesses at nothing."""
    # No cell outside quotes can be a line break, so with that as the mark no cell becomes NULL.
    options = (
        f"delim = {literal(separator)}, quote = '\"', escape = '\"', nullstr = chr(10), "
        "allow_quoted_nulls = false, auto_detect = false, header = false, hive_partitioning = false"
    )
    columns = {f"c{position}": "VARCHAR" for position in range(width)}
    return f"read_csv({exactly(path)}, columns = {columns}, {options}, {more})"


def exactly(path: Path) -> str:
    """Write a path as SQL. DuckDB would read characters such as [ and * as a pattern."""
    return literal(glob.escape(str(path.absolute())))


def load(file: File, query: str, width: int) -> None:
    """Make the file's table. The memory allowed depends on its width, and not on its length."""
    file.engine.execute(
        f"SET memory_limit = '{MEGABYTES + MEGABYTES_PER_COLUMN * width}MB'; "
        f"SET threads = least({THREADS}, current_setting('threads')); "
        f"CREATE OR REPLACE TABLE {file.table} AS {query}"
    )


def load_rows(file: File, rows: Iterable[Sequence[str]], columns: Sequence[str]) -> None:
    """Make the file's table from rows that Python has read, by way of a regular CSV file."""
    path = file.scratch / "rows.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(rows)
    cells = scan(path, len(columns), r"new_line = '\r\n'")
    load(file, f"FROM {cells} AS cells({', '.join(columns)})", len(columns))
    path.unlink()


def name_columns(file: File, titles: list[str]) -> None:
    """A column with no name and no value is only a margin, and is not kept."""
    file.names = {
        position: title
        for position, title in enumerate(titles)
        if trim(title) or file.first_row(f"trim(c{position}) <> ''") is not None
    }
