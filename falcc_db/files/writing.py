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
from falcc_db.files.file import FETCHED, literal
from falcc_db.files.layout import exactly
from falcc_db.files.scoring import Result
from falcc_db.schema.columns import ascii_lower

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS, SHEET_DIGITS = 1_048_575, 16_384, 32_767, 15
FIRST_SHEET_YEAR = 1900
MANY_COLUMNS = 100
# \uff1d, \uff0b, \uff0d and \uff20 are the full-width forms, which some spreadsheets also run.
_FORMULA = "^[\\s\u00a0]*[-+=@\uff1d\uff0b\uff0d\uff20]"
_HARMLESS = (
    r"\s*([-+]|[-+][$€£]?[.,]?[0-9][0-9.,' \x{a0}\x{202f}]*([eE][-+]?[0-9]+)?[%€]?"
    r"|(?i:[-+]inf(inity)?))\s*"
)
_NEVER_RUN = ("number", "boolean", "date")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def _columns(result: Result) -> tuple[str, list[SourceColumn]]:
    """Return SQL for the batch with its columns named c0, c1, …, and their types."""
    aliases = ", ".join(f"c{position}" for position in range(len(result.header)))
    source = f"{SCORED_TABLE} AS result({aliases})"
    return source, result.engine.describe(source)


def _write_delimited(separator: str, result: Result, path: Path) -> None:
    def escaped(text: str) -> str:
        # Most texts start with a digit or a letter, which is much quicker to see than a pattern.
        return (
            f"CASE WHEN ({text} < '.' OR {text} BETWEEN '=' AND 'A' OR {text} > '~') "
            f"AND regexp_matches({text}, {literal(_FORMULA)}) "
            f"AND NOT regexp_full_match({text}, {literal(_HARMLESS)}) "
            f"THEN '''' || {text} ELSE {text} END"
        )

    part = path.with_name(f"part-{path.name}")
    with path.open("wb") as whole:

        def append(query: str) -> None:
            _copy(result, query, part, f"FORMAT csv, HEADER false, DELIMITER {literal(separator)}")
            with part.open("rb") as written:
                shutil.copyfileobj(written, whole)

        # The header is written as a row, since DuckDB would rename empty and repeated names.
        names = (escaped(literal(name or None)) for name in result.header)
        append(f"SELECT {', '.join(names)}")
        for _ in result:
            source, columns = _columns(result)
            values = (
                c.name if c.kind in _NEVER_RUN else escaped(f"{c.name}::VARCHAR") for c in columns
            )
            append(f"SELECT {', '.join(values)} FROM {source}")


def _write_parquet(result: Result, path: Path) -> None:
    names: dict[str, str] = {}
    for position, written in enumerate(result.header, 1):
        name = written.replace("\0", "") or f"column_{position}"
        while ascii_lower(name) in names:
            name += f"_{position}"
        names[ascii_lower(name)] = result.engine.dialect.identifier(name)
    parts = []
    for number, _ in enumerate(result):
        source, columns = _columns(result)
        # DuckDB would write the widest integers, which any sum has, as doubles.
        values = (c.name + "::DECIMAL(38, 0)" * c.type.endswith("HUGEINT") for c in columns)
        parts.append(path.with_name(f"{number}-{path.name}"))
        rows = f"(SELECT {', '.join(values)} FROM {source}) AS result({', '.join(names.values())})"
        _copy(result, f"FROM {rows}", parts[-1], "FORMAT parquet")
    if len(parts) == 1:
        parts[0].replace(path)
    else:
        rows = f"read_parquet([{', '.join(map(exactly, parts))}], hive_partitioning = false)"
        _copy(result, f"FROM {rows}", path, "FORMAT parquet")


def _copy(result: Result, query: str, path: Path, options: str) -> None:
    result.engine.execute(f"COPY ({query}) TO {literal(str(path))} ({options})")


def _write_workbook(result: Result, path: Path) -> None:
    fix = "Write CSV or Parquet."
    limits.require_at_most(len(result.header), SHEET_COLUMNS, "columns in a sheet", fix)
    limits.require_at_most(result.rows, SHEET_ROWS, "rows in a sheet", fix)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("decisions")
    sheet.freeze_panes = "A2"
    for number, rows in enumerate(result):
        source, columns = _columns(result)
        # The lengths are checked first, since openpyxl would cut a long text short.
        lengths = ", ".join(f"max(length({column.name}::VARCHAR))" for column in columns)
        (longest,) = result.engine.rows(f"SELECT {lengths} FROM {source}")
        for name, length in zip(result.header, longest, strict=True):
            limits.require_at_most(length or 0, CELL_CHARACTERS, f"characters in {name!r}", fix)
        if not number:
            sheet.append([sheet_cell(sheet, name) for name in result.header])
        query = f"SELECT {', '.join(map(_sheet_value, columns))} FROM {source}"
        for start in range(0, rows, FETCHED):
            for row in result.engine.rows(f"{query} LIMIT {FETCHED} OFFSET {start}"):
                sheet.append([sheet_cell(sheet, value) for value in row])
    book.save(path)


def _sheet_value(column: SourceColumn) -> str:
    if column.type == "FLOAT":
        return f"{column.name}::VARCHAR::DOUBLE"
    is_native = column.kind in ("number", "boolean") or column.type in ("DATE", "TIMESTAMP")
    return column.name if is_native else f"{column.name}::VARCHAR"


def sheet_cell(sheet: Any, value: Any) -> Any:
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
    require_replaceable(path, protected)
    if path.suffix.lower() not in _WRITERS:
        raise OptionError(f"{path} must end in .csv, .tsv, .parquet or .xlsx.")
    if path.exists() and not path.is_file():
        raise OptionError(f"{path} is not a regular file. Name one, or use standard output.")


def _plan_quickly(result: Result) -> None:
    """Two of DuckDB's optimizers take time that grows with the square of the number of columns."""
    if len(result.header) > MANY_COLUMNS:
        slow = "common_subexpressions,statistics_propagation"
        result.engine.execute(f"SET disabled_optimizers = '{slow}'")


def write_file(result: Result, path: Path) -> None:
    _plan_quickly(result)
    with replacing(path) as scratch:
        _WRITERS[path.suffix.lower()](result, scratch)


def write_stream(result: Result, stream: BinaryIO) -> None:
    """Write CSV. Control characters are spelled out for a terminal, but not for a pipe."""
    _plan_quickly(result)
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
