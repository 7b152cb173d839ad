"""Read text whose cells are separated by commas, semicolons, tabs, bars or single spaces."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from falcc_db.errors import DatabaseError, DataError, OptionError
from falcc_db.files import layout
from falcc_db.files.file import File, literal
from falcc_db.files.footers import refuse_non_people
from falcc_db.files.layout import HEADER_WITHIN, RULE, Row
from falcc_db.profile.spellings import trim

_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?\s*', re.IGNORECASE)


def lines_of(file: File, path: Path) -> Iterator[str]:
    encoding = file.notation.encoding
    try:
        with path.open(encoding=encoding, newline="") as stream:
            yield stream.readline().removeprefix("\ufeff")
            yield from stream
    except LookupError:
        raise OptionError(
            f"{encoding!r} is not a text encoding. Give one such as cp1252 or utf-16."
        ) from None
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f" near {error.object[max(0, error.start - 20) : error.end + 20]!r}"
        raise DataError(
            f"{file.source} is not {encoding} text{near}. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from None


def read_delimited(file: File, path: Path, wanted: Collection[str]) -> None:
    """DuckDB reads a regular file by itself. Any other is first checked and tidied line by line.

    DuckDB has lenient modes, but they drop the rest of the file after a quote that is not closed.
    """
    head = list(islice(lines_of(file, path), HEADER_WITHIN))
    separators = "\t,;| " if re.search(r"(?i)\.(tsv|tab)\b", file.source) else ",;\t| "
    if declared := _SEPARATOR_LINE.fullmatch(head[0]):
        separators, head[0] = declared[1], "\n"
    separator = max(separators, key=lambda each: _fit(head, each, wanted))
    top = _trial(head, separator)
    header = layout.find_header(top, wanted)
    number, titles = top[header.position]
    # Where the header has a space after its separators, the spaces belong to no value.
    is_spaced = head[number - 1].count(f"{separator} ") >= len(titles) - 1 > 0
    if separator == " " and re.search("^ |  ", head[number - 1]):
        raise DataError(
            f"{file.source} lines up its columns with spaces, which cannot show an empty cell or a "
            "value of two words. Save it with commas or tabs between the cells."
        )

    def rows() -> Iterator[Row]:
        lines = chain(head, islice(lines_of(file, path), len(head), None))
        return _rows(file, lines, separator, is_spaced, header.position)

    def people() -> Iterator[Row]:
        return layout.body(file, islice(rows(), header.position + 1, None), titles, "line")

    top = list(islice(rows(), header.position + 2))
    titles = layout.take_header(file, top, header, wanted, "line")
    width = max(position for position, title in enumerate(titles, 1) if trim(title))
    is_plain = file.notation.encoding == "utf-8" and not (is_spaced or file.notation.skip_footer)
    # DuckDB is told how many lines to skip, so each row up to the first person must be one line.
    is_plain &= width == len(titles) and top[-1][0] == header.position + 2
    if not (is_plain and _load_if_regular(file, path, separator, head[:number], titles)):
        cells = layout.aligned(file, people(), titles, width)
        layout.load_rows(file, cells, [f"c{position}" for position in range(width)])
    # Only a message needs a row's line, so the lines are counted when there is one.
    source = file.source
    file.locate = lambda row: f"{source}, line {next(islice(people(), row, None))[0]}"
    file.presumes_point = separator == ","
    layout.name_columns(file, titles[:width])
    refuse_non_people(file)


def _fit(head: list[str], separator: str, wanted: Collection[str]) -> tuple[int, bool, int]:
    """Any title has spaces in it, so a space is the separator only if it reveals more names."""
    found, cells = layout.find_header(_trial(head, separator), wanted).fit
    return found, separator != " " and cells > 1, cells


def _trial(head: list[str], separator: str) -> list[Row]:
    """Split the first lines by this separator."""
    rows: list[Row] = []
    reader, number = csv.reader(head, delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):
        for cells in reader:
            rows.append((number, cells))
            number = reader.line_num + 1
    return rows or [(1, [])]


def _load_if_regular(
    file: File, path: Path, separator: str, top: list[str], titles: list[str]
) -> bool:
    """Return whether each line after `top` had the header's cells, and none is in doubt."""
    width, rows = len(titles), layout.scan(path, len(titles), f"skip = {len(top)}", separator)
    try:
        layout.load(file, f"FROM {rows}", width)
    except DatabaseError:
        return False
    mark, least = literal(separator), width - 1
    ((has_doubts, separators),) = file.engine.rows(
        f"""WITH lines AS (SELECT concat(*COLUMNS(*)) AS text FROM {file.table}), counted AS (
            SELECT text, if(contains(text, {mark}), len(split(text, {mark})) - 1, 0) AS quoted
            FROM lines
        )
        SELECT bool_or(
            regexp_full_match(text, {literal(RULE.pattern)})
            OR ends_with(text, {literal("".join(titles))})
            OR (quoted >= {least} AND regexp_matches(text, '[\\r\\n]'))
        ), sum(quoted + {least}) FROM counted"""
    )
    # Every separator must be accounted for, since DuckDB 1.4 forgives a line an extra empty cell.
    with path.open("rb") as stream:
        blocks = iter(lambda: stream.read(2**20), b"")
        written = sum(block.count(separator.encode()) for block in blocks)
    return not has_doubts and separators == written - "".join(top).count(separator)


def _rows(
    file: File, lines: Iterable[str], separator: str, is_spaced: bool, header_index: int
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)
    number, width = 1, 0
    try:
        for index, cells in enumerate(reader):
            if (
                reader.line_num > number
                and width > 1
                and _hides_rows(cells, separator, width, is_spaced)
            ):
                raise DataError(
                    f"{file.source}, line {number} opens a quote that only line {reader.line_num} "
                    "closes, so the rows between would be read as one cell. Remove the stray "
                    "quote. If the cell does hold those lines, save the file as xlsx or Parquet."
                )
            yield number, cells
            number, width = reader.line_num + 1, len(cells) if index == header_index else width
    except csv.Error as error:
        raise DataError(
            f"{file.source}, line {number} cannot be split into cells ({error}). Remove a stray "
            "quote, close each quoted value just before its separator, and double the quotes in it."
        ) from None


def _hides_rows(cells: list[str], separator: str, width: int, is_spaced: bool) -> bool:
    """Whether the first and last lines of a quoted cell would each be a whole row without it."""
    for before, cell in enumerate(cells):
        first, *later = re.split("[\r\n]", cell)
        is_prose = not is_spaced and cell.count(separator) == cell.count(f"{separator} ")
        if later and not is_prose:
            opening = before + first.count(separator) + 1
            closing = later[-1].count(separator) + len(cells) - before
            if min(opening, closing) >= width:
                return True
    return False
