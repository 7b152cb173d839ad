"""Read an xlsx workbook. DuckDB's own reader is an extension that it would have to download."""

import re
import warnings
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.utils.escape import unescape

from falcc_db.errors import DataError, FalccError, OptionError
from falcc_db.files import layout
from falcc_db.files.file import File
from falcc_db.files.footers import refuse_non_people
from falcc_db.files.layout import HEADER_WITHIN, Row
from falcc_db.files.notation import name_key

_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", datetime: "TIMESTAMP"}
Merges = dict[int, list[tuple[int, int]]]
"""For each row where cells are merged downwards, their positions and their last rows."""


class _Stored(str):
    """The text of a cell that the workbook stores as a number, a date or a boolean."""

    type: str


def read_workbook(file: File, path: Path, wanted: Collection[str]) -> None:
    with path.open("rb") as stream, warnings.catch_warnings():
        # These are about styles and extensions that openpyxl would drop in saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            reader = ExcelReader(stream, read_only=True, data_only=True)
            reader.read()
            sheet = _choose_sheet(file, reader.wb.worksheets, wanted)
            parts = {each.name: link.target for each, link in reader.parser.find_sheets()}
            with reader.archive.open(parts[sheet.title]) as xml:
                width, merges = _outline(file, xml)
            _load(file, _rows(sheet, width, merges), wanted)
        except (FalccError, MemoryError):
            raise
        except Exception as error:  # openpyxl passes on whatever its parsers raise.
            raise DataError(
                f"{file.source} cannot be read as a workbook ({error}). "
                "Save it again as .xlsx, with no password."
            ) from error
    refuse_non_people(file)


def _load(file: File, rows: Iterator[Row], wanted: Collection[str]) -> None:
    top, numbers, source = list(islice(rows, HEADER_WITHIN)), array("i"), file.source
    header = layout.find_header(top, wanted)
    titles = layout.take_header(file, top, header, wanted, "row")

    def typed() -> Iterator[list[str]]:
        below = (row for part in (top[header.position + 1 :], rows) for row in part)
        for number, cells in layout.body(file, below, titles, "row"):
            numbers.append(number)
            yield cells + [getattr(cell, "type", "VARCHAR") for cell in cells]

    layout.load_rows(file, typed(), [f"{c}{n}" for c in "ct" for n in range(len(titles))])
    layout.name_columns(file, list(map(str, titles)))
    file.has_cell_types, file.locate = True, lambda row: f"{source}, row {numbers[row]}"


def _choose_sheet(file: File, sheets: list[Any], wanted: Collection[str]) -> Any:
    if (name := file.notation.sheet) is not None:
        named = [sheet for sheet in sheets if name_key(sheet.title) == name_key(name)]
        if not named:
            titles = ", ".join(repr(sheet.title) for sheet in sheets)
            raise OptionError(f"{file.source} has no sheet {name!r}. Choose from {titles}.")
        return max(named, key=lambda sheet: sheet.title == name)
    tops = {sheet: list(islice(_rows(sheet, None, {}), HEADER_WITHIN)) for sheet in sheets}
    fits = {sheet: layout.find_header(top, wanted).fit for sheet, top in tops.items()}
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]][0]:
        titles = " and ".join(repr(sheet.title) for sheet in best)
        raise DataError(
            f"In {file.source}, the sheets {titles} have the columns. Name one with --sheet."
        )
    file.notes += [f"Read the sheet {best[0].title!r}."] if len(sheets) > 1 else []
    return best[0]


def _outline(file: File, xml: IO[bytes]) -> tuple[int, Merges]:
    """Find a sheet's width and merged cells, and refuse a formula that has no result yet.

    openpyxl tells these only of a sheet that it holds whole, at about 400 bytes for each cell.
    """
    width = 0
    merges: Merges = defaultdict(list)
    for _, element in iterparse(xml):
        if element.tag.endswith("}mergeCell"):
            left, top, right, bottom = range_boundaries(element.attrib["ref"])
            merges[top] += [(left - 1, bottom)] if left == right else []
        elif element.tag.endswith("}row"):
            for cell in element.iterfind("{*}c/{*}f/.."):
                if not cell.findtext("{*}v") and cell.get("t", "n") == "n":
                    raise DataError(
                        f"{file.source}, cell {cell.get('r')} holds a formula with no saved "
                        "result. Open the workbook in a spreadsheet program and save it."
                    )
            last = next((cell.get("r") for cell in reversed(element) if len(cell)), "A1")
            width = max(width, coordinate_to_tuple(last)[1] if last else len(element))
            element.clear()
    return width, merges


def _rows(sheet: Any, width: int | None, merges: Merges) -> Iterator[Row]:
    # Some programs record too small a size, at which openpyxl would stop reading.
    sheet.reset_dimensions()
    spanning: dict[int, tuple[int, str]] = {}
    for number, cells in enumerate(sheet.iter_rows(max_col=width), 1):
        texts = list(map(_text, cells))
        for position, bottom in merges.get(number, ()):
            spanning |= {position: (bottom, texts[position])} if position < len(texts) else {}
        if any(texts):
            for position, (bottom, text) in spanning.items():
                texts[position] = text if number <= bottom else texts[position]
            yield number, texts


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return unescape(value or "")
    if type(value) is int and value >= 0 and re.fullmatch("00+", cell.number_format):
        # The sheet shows the postcode 01234, and stores 1234.
        return str(value).zfill(len(cell.number_format))
    is_date = isinstance(value, datetime) and value.time() == time()
    text = _Stored(value.date() if is_date else str(value).lower())
    text.type = "DATE" if is_date else _TYPES.get(type(value), "VARCHAR")
    return text
