"""Totals and remarks that have as many cells as a person's row, and must not pass as one."""

import math
import re
from collections.abc import Iterable

from falcc_db.errors import DataError
from falcc_db.files.file import File, literal, shown
from falcc_db.profile.spellings import trim

NUMERIC = re.compile(r"\W*\d[\W\d]*")
"""This matches a number or a date, however it is written."""
LONGEST_FOOTER = 10
ROWS_COMPARED = 100
ROUNDING = 0.005
_TOTAL = re.compile(r"(?i)\s*((grand |sub-?)?total[es]?|totaal|sum|summe|gesamt)\b.*")
_STATISTIC = re.compile(r"(?i)(average|avg|mean|median|count|min|max)\W*")


def filled(cells: Iterable[str]) -> list[str]:
    return [text for text in map(trim, cells) if text]


def refuse_non_people(file: File) -> None:
    if not file.rows or file.notation.skip_footer == 0:
        return
    first, *others = columns = [f"c{position}" for position in file.names]
    select = f"SELECT rowid, {', '.join(columns)} FROM {file.table}"
    end = file.engine.rows(f"{select} WHERE rowid >= {file.rows - ROWS_COMPARED} ORDER BY 1")
    is_numbered = any(NUMERIC.fullmatch(cells[1]) for cells in end[:2])
    is_lone = " AND ".join(f"{column} = ''" for column in others) if len(others) > 2 else "FALSE"
    suspects = f"{select} WHERE regexp_full_match({first}, {literal(_TOTAL.pattern)}) OR {is_lone}"
    found = {
        row: filled(cells)[0]
        for row, *cells in file.streamed(suspects)
        if _is_total_or_heading(cells, is_numbered, is_last=row == file.rows - 1)
    }
    if _ends_with_footer(file, [cells for _, *cells in end]):
        found[file.rows - 1] = filled(end[-1][1:])[0]
    if found:
        row, fix = min(found), "Delete it."
        if len(found) == file.rows - row:
            footer = len(found) + (file.notation.skip_footer or 0)
            fix = f"Delete it, or give --skip-footer {footer}."
        raise DataError(
            f"{file.locate(row)} starts with {shown(found[row])}, and looks like a total or a "
            f"remark. {fix} If every row is a person's, give --skip-footer 0."
        )


def _words(cells: Iterable[str]) -> list[str]:
    return [text for text in filled(cells) if not NUMERIC.fullmatch(text)]


def _is_total_or_heading(cells: list[str], is_numbered: bool, *, is_last: bool) -> bool:
    """A lone id is neither: it is a person of whom little is known."""
    words = _words(cells)
    if _TOTAL.fullmatch(cells[0]):
        return len(words) == 1 and (is_last or len(filled(cells)) < len(cells))
    return bool(words) and (" " in words[0] or is_numbered)


def _ends_with_footer(file: File, end: list[list[str]]) -> bool:
    """Whether the last row lacks what the rows before it have, and has a footer's content."""
    *earlier, last = end
    above = list(zip(*earlier, strict=True))
    lacking = [n for n, cells in enumerate(above) if all(map(trim, cells)) and not trim(last[n])]
    texts, words = filled(last), _words(last)
    if not lacking or not texts or len(words) > 1:
        return False
    if words:
        own = filled(above[list(map(trim, last)).index(words[0])])
        if words[0] in own or words[0] != texts[0]:
            return False
        is_label = _TOTAL.fullmatch(words[0]) or _STATISTIC.fullmatch(words[0])
        is_remark = " " in words[0] or (len(lacking) > 2 and not re.search(r"\d", words[0]))
        if is_label or (own and not _words(own)) or (texts == words and is_remark):
            return True
    # The first cell is left out, since the next id in a short file may be the sum of the others.
    cells = [*zip(file.names, last, strict=True)][1:]
    figures = [position for position, cell in cells if NUMERIC.fullmatch(cell)]
    return 2 * sum(_sums_up(file, position) for position in figures) > len(figures)


def _sums_up(file: File, position: int) -> bool:
    """Whether a column's last cell is the sum or the mean of the cells above it, which vary."""
    for mark in ".,":
        value, end = f"read_number(c{position}, '{mark}')", file.rows - 1
        ((last,),) = file.select(value, f"rowid = {end}")
        above = f"min({value}) < max({value}), sum({value}), avg({value})"
        ((varies, *figures),) = file.select(above, f"rowid < {end}")
        if last and varies and any(math.isclose(last, each, rel_tol=ROUNDING) for each in figures):
            return True
    return False
