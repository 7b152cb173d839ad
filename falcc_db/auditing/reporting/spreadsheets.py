"""Write an audit's tables as a workbook, and its matched files for a reviewer."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from falcc_db.atomic import replacing
from falcc_db.auditing.reporting.text_tables import BLANK, Table
from falcc_db.engines.export import SCORED_TABLE
from falcc_db.files.scoring import Result
from falcc_db.files.writing import sheet_cell, write_file
from falcc_db.sources.source import held_as

NAMING = {"attribute", "group", "reference", "control", "fares worst", "moved most"}
"""These columns and each table's first hold users' text, even where it looks like a number."""
WIDEST = 100
_FIGURE = re.compile(r"([-+]?[\d,]+(?:\.(\d+))?)(%?)")
_WITH_LIMITS = r"^(\S+) \((\S+) to (\S+)\)$"


def write_workbook(path: Path, said: list[tuple[str, str]], tables: Sequence[Table]) -> None:
    """The numbers are those that are printed, since more digits could give away a hidden count."""
    book = openpyxl.Workbook(write_only=True)
    said = said + [(f"Sheet {table.name}", f"{table.title}. {table.about}") for table in tables]
    _add(book, "findings", pd.DataFrame(said, columns=["subject", "finding"]), {"finding"})
    for table in tables:
        _add(book, table.name, table.rows, NAMING)
    with replacing(path) as scratch:
        book.save(scratch)


def _add(book: Any, name: str, rows: pd.DataFrame, naming: set[str]) -> None:
    sheet, columns = book.create_sheet(name), []
    for position, (title, texts) in enumerate(rows.items()):
        is_text = position == 0 or title in naming
        for heading, part in [(title, texts)] if is_text else _apart(str(title), texts):
            cells = [(sheet_cell if is_text else _figure_cell)(sheet, text) for text in part]
            columns.append([sheet_cell(sheet, heading), *cells])
            width = min(max(len(str(text)) for text in (heading, *part)) + 2, WIDEST)
            sheet.column_dimensions[get_column_letter(len(columns))].width = width
    sheet.freeze_panes = "A2"
    for row in zip(*columns, strict=True):
        sheet.append(row)


def _apart(title: str, texts: pd.Series) -> list[tuple[str, pd.Series]]:
    """The limits of an interval get columns of their own."""
    parts = texts.str.extract(_WITH_LIMITS)
    if not parts[0].count():
        return [(title, texts)]
    low, high = (parts[n].fillna(BLANK) for n in (1, 2))
    return [(title, parts[0].fillna(texts)), (f"{title}, low", low), (f"{title}, high", high)]


def _figure_cell(sheet: Any, text: str) -> Any:
    if not (found := _FIGURE.fullmatch(text)):
        return None if text == BLANK else sheet_cell(sheet, text)
    number, decimals, percent = found.groups("")
    cell = WriteOnlyCell(sheet, float(number.replace(",", "") + "e-2" * bool(percent)))
    cell.number_format = f"#,##0.{'0' * len(decimals)}".rstrip(".") + percent
    return cell


class _Held(Result):
    """Rows that are in the engine's table already."""

    def __iter__(self) -> Iterator[int]:
        yield self.rows


def write_rows(path: Path, rows: pd.DataFrame) -> None:
    with held_as("held", rows) as engine:
        engine.execute(f"CREATE TEMP TABLE {SCORED_TABLE} AS FROM held")
        write_file(_Held(engine, list(rows), len(rows), batches=(), version=0), path)
