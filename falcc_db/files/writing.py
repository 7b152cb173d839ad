"""Write a result as CSV, TSV, Parquet or xlsx, whole or not at all."""

import math
import re
import shutil
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell import WriteOnlyCell

from falcc_db import limits
from falcc_db.atomic import replacing, require_replaceable, scratch_folder
from falcc_db.display import printable
from falcc_db.engines.engine import SourceColumn
from falcc_db.engines.export import SCORED_TABLE
from falcc_db.errors import OptionError
from falcc_db.files.file import FETCHED
from falcc_db.files.scoring import Result
from falcc_db.schema.columns import ascii_lower

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS, SHEET_DIGITS = 1_048_575, 16_384, 32_767, 15
FIRST_SHEET_YEAR = 1900
# \uff1d, \uff0b, \uff0d and \uff20 are the full-width forms, which some spreadsheets also run.
_FORMULA = "^[\\s\u00a0]*[-+=@\uff1d\uff0b\uff0d\uff20]"
_HARMLESS = (
    r"\s*([-+]|[-+][$€£]?[.,]?[0-9][0-9.,' \x{a0}\x{202f}]*([eE][-+]?[0-9]+)?[%€]?"
    r"|(?i:[-+]inf(inity)?))\s*"
)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def _columns(result: Result) -> tuple[str, list[SourceColumn]]:
    """Return SQL for the result with its columns named c0, c1, …, and their types."""
    aliases = ", ".join(f"c{position}" for position in range(len(result.header)))
    source = f"(FROM {SCORED_TABLE}) AS result({aliases})"
    return source, result.engine.describe(source)


def _write_delimited(separator: str, result: Result, path: Path) -> None:
    text = result.engine.dialect.text

    def escaped(value: str) -> str:
        return (
            f"CASE WHEN regexp_matches({value}, {text(_FORMULA)}) "
            f"AND NOT regexp_full_match({value}, {text(_HARMLESS)}) "
            f"THEN '''' || {value} ELSE {value} END"
        )

    source, columns = _columns(result)
    header = [escaped(text(name)) if name else "NULL" for name in _without_nul(result.header)]
    values = [
        (str if column.kind in ("number", "boolean", "date") else escaped)(
            f"{column.name}::VARCHAR"
        )
        for column in columns
    ]
    # The header goes in as a row, since DuckDB would rename empty and repeated names.
    rows = f"SELECT {', '.join(header)} UNION ALL SELECT {', '.join(values)} FROM {source}"
    _copy(result, rows, path, f"FORMAT csv, HEADER false, DELIMITER {text(separator)}")


def _write_parquet(result: Result, path: Path) -> None:
    source, columns = _columns(result)
    values, taken = [], set()
    for position, (column, name) in enumerate(
        zip(columns, _without_nul(result.header), strict=True), 1
    ):
        name = name or f"column_{position}"
        while ascii_lower(name) in taken:
            name += f"_{position}"
        taken.add(ascii_lower(name))
        # DuckDB would write the widest integers, which any sum has, as doubles.
        cast = "::DECIMAL(38, 0)" if column.type.endswith("HUGEINT") else ""
        values.append(f"{column.name}{cast} AS {result.engine.dialect.identifier(name)}")
    _copy(result, f"SELECT {', '.join(values)} FROM {source}", path, "FORMAT parquet")


def _without_nul(names: list[str]) -> list[str]:
    """A statement would end at a NUL."""
    return [name.replace("\0", "") for name in names]


def _copy(result: Result, query: str, path: Path, options: str) -> None:
    result.engine.execute(f"COPY ({query}) TO {result.engine.dialect.text(str(path))} ({options})")


def _write_workbook(result: Result, path: Path) -> None:
    fix = "Write CSV or Parquet."
    source, columns = _columns(result)
    limits.require_at_most(result.count(), SHEET_ROWS, "rows in a sheet", fix)
    limits.require_at_most(len(columns), SHEET_COLUMNS, "columns in a sheet", fix)
    # The lengths are checked first, since openpyxl would cut the text short.
    lengths = ", ".join(f"max(length({column.name}::VARCHAR))" for column in columns)
    (longest,) = result.engine.rows(f"SELECT {lengths} FROM {source}")
    for name, length in zip(result.header, longest, strict=True):
        limits.require_at_most(length or 0, CELL_CHARACTERS, f"characters in {name!r}", fix)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("decisions")
    sheet.freeze_panes = "A2"
    sheet.append([_sheet_cell(sheet, name) for name in result.header])
    query = f"SELECT {', '.join(map(_sheet_value, columns))} FROM {source}"
    for start in range(0, result.count(), FETCHED):
        for row in result.engine.rows(f"{query} LIMIT {FETCHED} OFFSET {start}"):
            sheet.append([_sheet_cell(sheet, value) for value in row])
    book.save(path)


def _sheet_value(column: SourceColumn) -> str:
    if column.type == "FLOAT":
        return f"{column.name}::VARCHAR::DOUBLE"
    is_native = column.kind in ("number", "boolean") or column.type in ("DATE", "TIMESTAMP")
    return column.name if is_native else f"{column.name}::VARCHAR"


def _sheet_cell(sheet: Any, value: Any) -> Any:
    """What a spreadsheet would change, such as a 16-digit account number, goes in as text."""
    if not (
        isinstance(value, str)
        or (isinstance(value, float) and not math.isfinite(value))
        or (isinstance(value, int | Decimal) and _digits(value) > SHEET_DIGITS)
        or (isinstance(value, date) and value.year < FIRST_SHEET_YEAR)
    ):
        return value
    text = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl takes =1+1 for a formula, and #N/A for an error.
    return cell


def _digits(number: int | Decimal) -> int:
    whole, _, places = format(Decimal(number), "f").lstrip("-").partition(".")
    return len((whole + places.rstrip("0")).lstrip("0"))


_WRITERS: dict[str, Callable[[Result, Path], None]] = {
    **dict.fromkeys([".csv", ".txt", ""], partial(_write_delimited, ",")),
    ".tsv": partial(_write_delimited, "\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}


def keeps_types(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".parquet", ".xlsx")


def require_writable(path: Path, protected: Iterable[Path]) -> None:
    """Refuse now what would fail after the work, or would replace a file that the work reads."""
    for other in protected:
        if path.exists() and other.exists() and path.samefile(other):
            raise OptionError(
                f"The output would replace {other}, which is read. Name another file."
            )
    if path.suffix.lower() not in _WRITERS:
        raise OptionError(f"{path} must end in .csv, .tsv, .parquet or .xlsx.")
    if path.exists() and not path.is_file():
        raise OptionError(f"{path} is not a regular file. Name one, or use standard output.")
    require_replaceable(path)


def write_file(result: Result, path: Path) -> None:
    with replacing(path) as scratch:
        _WRITERS[path.suffix.lower()](result, scratch)


def write_stream(result: Result, stream: BinaryIO) -> None:
    """Write CSV. Control characters are spelled out for a terminal, but not for a pipe."""
    with scratch_folder() as folder:
        path = folder / "result.csv"
        _write_delimited(",", result, path)
        with path.open("rb") as written:
            if stream.isatty():
                for line in written:
                    shown = printable(line.decode().removesuffix("\n"))
                    stream.write(f"{shown}\n".encode())
            else:
                shutil.copyfileobj(written, stream)
    stream.flush()
