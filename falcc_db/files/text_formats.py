"""The formats that are text: delimited values and JSON Lines."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from falcc_db.errors import DataError, OptionError
from falcc_db.files.file import Cell, Grid
from falcc_db.files.layout import HEADER_WITHIN, Row, find_header, lay_out
from falcc_db.files.notation import Notation

SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?\s*', re.IGNORECASE)


@contextmanager
def _lines(path: Path, encoding: str) -> Iterator[Iterator[str]]:
    try:
        stream = path.open(encoding=encoding, newline="")
    except LookupError:
        raise OptionError(
            f"{encoding!r} is not a text encoding. Give one such as cp1252 or utf-16."
        ) from None
    try:
        with stream:
            yield chain([stream.readline().removeprefix("\ufeff")], stream)
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f" near {error.object[max(0, error.start - 20) : error.end + 20]!r}"
        raise DataError(
            f"{path} is not {encoding} text{near}. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from None


def read_delimited(path: Path, notation: Notation, wanted: Collection[str]) -> Grid:
    with _lines(path, notation.encoding) as lines:
        head = list(islice(lines, HEADER_WITHIN))
        separators = "\t,;|" if path.suffix.lower() in (".tsv", ".tab") else SEPARATORS
        if declared := _SEPARATOR_LINE.fullmatch(head[0]):
            separators, head[0] = declared[1], "\n"
        trials = {separator: _trial(head, separator) for separator in separators}
        headers = {separator: find_header(rows, wanted) for separator, rows in trials.items()}
        separator = max(headers, key=lambda separator: headers[separator].fit)
        header = headers[separator]
        # Where the header has a space after its separators, the spaces belong to no value.
        number, titles = trials[separator][header.index]
        is_spaced = head[number - 1].count(f"{separator} ") >= len(titles) - 1 > 0
        rows = _rows(path, chain(head, lines), separator, is_spaced)
        grid = lay_out(path, notation, rows, header, is_sheet=False)
    grid.presumes_point = separator == ","
    return grid


def _trial(head: list[str], separator: str) -> list[Row]:
    """The first rows as this separator would split them."""
    rows: list[Row] = []
    reader, number = csv.reader(head, delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):
        for cells in reader:
            rows.append((number, cells))
            number = reader.line_num + 1
    return rows or [(1, [])]


def _rows(path: Path, lines: Iterable[str], separator: str, is_spaced: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path}, line {number} cannot be split into cells ({error}). Close each quoted value "
            "just before its separator, and double the quotes inside it."
        ) from None


def read_json_lines(path: Path, notation: Notation, wanted: Collection[str]) -> Grid:
    columns: dict[str, list[Cell]] = {}
    numbers: list[int] = []
    with _lines(path, notation.encoding) as lines:
        filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        head = list(islice(filled, 1))
        records: Iterable[tuple[int, Any]]
        if head and head[0][1].lstrip().startswith("["):
            unit, (number, line) = "record", head[0]
            records = enumerate(_parse(path, number, "".join([line, *lines])), 1)
        else:
            unit = "line"
            records = ((n, _parse(path, n, line.rstrip())) for n, line in chain(head, filled))
        for number, record in records:
            if not isinstance(record, dict):
                raise DataError(f"{path}, {unit} {number} is not a JSON object. Give one per row.")
            for key, value in record.items():
                column = columns.setdefault(key, [])
                column += [None] * (len(numbers) - len(column))
                is_nested = isinstance(value, dict | list)
                column.append(json.dumps(value, ensure_ascii=False) if is_nested else value)
            numbers.append(number)
    if not numbers:
        raise DataError(f"{path} is empty. Give one JSON object per line.")
    for column in columns.values():
        column += [None] * (len(numbers) - len(column))
    grid = Grid(path, notation, list(columns), list(columns.values()), numbers, unit)
    grid.has_nulls = grid.presumes_point = True
    return grid


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(keys, key=keys.count)!r} is repeated")
    return record


# NaN stays a text, which reads as a gap and passes through as it was written.
_DECODER = json.JSONDecoder(object_pairs_hook=_without_twins, parse_constant=str)


def _parse(path: Path, number: int, text: str) -> Any:
    try:
        value = _DECODER.decode(text)
        if "\\ud" in text.lower():
            # An escape can spell half a character, which no database stores.
            json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        reason = str(error)
        if isinstance(error, json.JSONDecodeError):
            number, reason = number + error.lineno - 1, f"{error.msg} at character {error.colno}"
        raise DataError(
            f"{path}, line {number} is not valid JSON: {reason}. Correct it or delete it."
        ) from None
    return value
