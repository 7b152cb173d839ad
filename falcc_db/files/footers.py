"""Totals and remarks that have as many cells as a person's row, and must not pass as one."""

import re
from collections.abc import Iterator

from falcc_db.errors import DataError
from falcc_db.files.file import Cell, Grid, filled_texts, shown

NUMERIC = re.compile(r"\W*\d[\W\d]*")
"""Looks like a number or a date, however it is written."""
ROWS_COMPARED = 100
_TOTAL = re.compile(r"(?i)\s*((grand |sub-?)?total[es]?|totaal|sum|summe|gesamt)\b.*")
_STATISTIC = re.compile(r"(?i)(average|avg|mean|median|count|min|max)\W*")


def refuse_non_people(grid: Grid, columns: list[list[Cell]], lone_cells: list[int]) -> None:
    """`lone_cells` lists the rows that have only one cell filled."""
    found = [*_totals(columns), *_headings(columns, lone_cells)]
    found += [grid.rows - 1] if _ends_with_footer(columns) else []
    if found:
        row = min(found)
        raise DataError(
            f"{grid.path}, {grid.place(row)} starts with {shown(_texts(columns, row)[0])}, and "
            "looks like a total or a remark. Delete it, or leave out the last rows with "
            "--skip-footer N. If it is a row like any other, give --skip-footer 0."
        )


def _texts(columns: list[list[Cell]], row: int) -> list[str]:
    return filled_texts(column[row] for column in columns)


def _words(texts: list[str]) -> list[str]:
    return [text for text in texts if not NUMERIC.fullmatch(text)]


def _totals(columns: list[list[Cell]]) -> Iterator[int]:
    """Rows that start with a word such as Total, and have only numbers and gaps after it."""
    first = columns[0]
    words = {cell for cell in set(first) if isinstance(cell, str) and _TOTAL.fullmatch(cell)}
    for row in (row for row, cell in enumerate(first) if cell in words):
        texts = _texts(columns, row)
        if len(_words(texts)) == 1 and (len(texts) < len(columns) or row == len(first) - 1):
            yield row


def _headings(columns: list[list[Cell]], lone_cells: list[int]) -> Iterator[int]:
    """Lone phrases, and lone words among numbers. A lone id is a person of whom little is known."""
    is_numbered = any(map(NUMERIC.fullmatch, filled_texts(columns[0][:2])))
    for row in lone_cells if len(columns) > 3 else ():
        for text in _words(filled_texts([columns[0][row]])):
            if " " in text or is_numbered:
                yield row


def _ends_with_footer(columns: list[list[Cell]]) -> bool:
    """Whether the last row lacks what the rows before it have, and has at most one word."""
    texts = _texts(columns, -1)
    words = _words(texts)
    earlier = [column[-ROWS_COMPARED:-1] for column in columns]
    lacking = [
        position
        for position, cells in enumerate(earlier)
        if 0 < len(cells) == len(filled_texts(cells)) and not filled_texts(columns[position][-1:])
    ]
    if not lacking or len(words) > 1:
        return False
    if words and words[0] == texts[0]:
        is_among_numbers = lacking[0] > 0 and not _words(filled_texts(earlier[0]))
        if is_among_numbers or _TOTAL.fullmatch(words[0]) or _STATISTIC.fullmatch(words[0]):
            return True
    return len(lacking) > 1 and (lacking[0] == 0 or texts == words)
