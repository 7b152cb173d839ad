"""Reading an xlsx workbook."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from falcc_db.errors import DataError, FalccError, OptionError
from falcc_db.files.file import Cell, Grid
from falcc_db.files.layout import HEADER_WITHIN, Row, find_header, lay_out
from falcc_db.files.notation import Notation, name_key

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)([0-9]+):\1([0-9]+)"')
_ZERO_PADDED = re.compile("00+")


def read_workbook(path: Path, notation: Notation, wanted: Collection[str]) -> Grid:
    with _opened(path, results=True) as book:
        sheet = _choose_sheet(path, book, notation.sheet, wanted)
        rows, unsaved = [], set()
        for number, cells in _numbered(sheet):
            rows.append((number, [_value(cell) for cell in cells]))
            unsaved |= {cell.coordinate for cell in cells if _may_lack_result(cell)}
        merged = _merged_downwards(sheet)
        title, has_others = sheet.title, len(book.worksheets) > 1
    if unsaved:
        _require_results(path, title, unsaved)
    width = max((len(cells) for _, cells in rows), default=0)
    for _, cells in rows:
        cells += [""] * (width - len(cells))
    _fill_merged(dict(rows), merged)
    grid = lay_out(path, notation, iter(rows), find_header(rows, wanted), is_sheet=True)
    if has_others and notation.sheet is None:
        grid.notes.insert(0, f"Read the sheet {title!r}.")
    return grid


@contextmanager
def _opened(path: Path, *, results: bool) -> Iterator[Any]:
    with path.open("rb") as stream, warnings.catch_warnings():
        # These are about styles and extensions that openpyxl would drop in saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=results)) as book:
                yield book
        except (FalccError, MemoryError):
            raise
        except Exception as error:  # openpyxl passes on whatever its parsers raise.
            raise DataError(
                f"{path} cannot be read as a workbook ({error}). "
                "Save it again as .xlsx, with no password."
            ) from error


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    # Some programs record too small a size, at which openpyxl would stop reading.
    sheet.reset_dimensions()
    return ((number, cells) for number, cells in enumerate(sheet.iter_rows(), 1) if cells)


def _choose_sheet(path: Path, book: Any, name: str | None, wanted: Collection[str]) -> Any:
    sheets = book.worksheets
    if name is not None:
        named = [sheet for sheet in sheets if name_key(sheet.title) == name_key(name)]
        if not named:
            titles = ", ".join(repr(sheet.title) for sheet in sheets)
            raise OptionError(f"{path} has no sheet {name!r}. Choose from {titles}.")
        return max(named, key=lambda sheet: sheet.title == name)
    fits = {sheet: find_header(_top(sheet), wanted).fit for sheet in sheets}
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]][0]:
        titles = " and ".join(repr(sheet.title) for sheet in best)
        raise DataError(f"In {path}, the sheets {titles} have the columns. Name one with --sheet.")
    return best[0]


def _top(sheet: Any) -> list[Row]:
    rows = islice(_numbered(sheet), HEADER_WITHIN)
    return [(number, [_value(cell) for cell in cells]) for number, cells in rows]


def _merged_downwards(sheet: Any) -> list[tuple[int, int, int]]:
    """The column, top and bottom of each cell that spans rows. Only the top one holds the value.

    openpyxl lists these only for a sheet that it holds in memory, at many times the file's size.
    """
    with sheet._get_source() as source:
        found = _MERGED.findall(source.read())
    return [
        (column_index_from_string(column.decode()) - 1, int(top), int(bottom))
        for column, top, bottom in found
    ]


def _fill_merged(rows: dict[int, list[Cell]], merged: list[tuple[int, int, int]]) -> None:
    last = max(rows, default=0)
    for column, top, bottom in merged:
        for number in range(top + 1, min(bottom, last) + 1):
            if number in rows and column < len(rows.get(top, [])):
                rows[number][column] = rows[top][column]


def _value(cell: Any) -> Cell:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value)
    if type(value) is int and value >= 0 and _ZERO_PADDED.fullmatch(cell.number_format):
        # The sheet shows the postcode 01234, and stores 1234.
        return str(value).zfill(len(cell.number_format))
    return value


def _may_lack_result(cell: Any) -> bool:
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")


def _require_results(path: Path, title: str, blanks: set[str]) -> None:
    """A formula that a program wrote has no result yet, and would read as a gap."""
    with _opened(path, results=False) as book:
        for _, cells in _numbered(book[title]):
            for cell in cells:
                if cell.data_type == "f" and cell.coordinate in blanks:
                    raise DataError(
                        f"{path}, cell {cell.coordinate} holds a formula with no saved result. "
                        "Open the workbook in a spreadsheet program and save it."
                    )
