"""Open a file of any format, and put its columns into a temporary DuckDB table."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import duckdb
import pandas as pd

from falcc_db import limits
from falcc_db.engines.duckdb.engine import DuckDBEngine, translated_errors
from falcc_db.errors import DataError
from falcc_db.files.categories import learn_categories
from falcc_db.files.file import File, Typed
from falcc_db.files.kinds import read_as, read_feature, read_label
from falcc_db.files.notation import Notation, trim
from falcc_db.files.parquet import ParquetFile
from falcc_db.files.text_formats import read_delimited, read_json_lines
from falcc_db.files.workbook import read_workbook
from falcc_db.schema.columns import RESERVED_PREFIX, Column, ascii_lower

Loadable: TypeAlias = Mapping[str, tuple[int, Typed | None]]
"""By its name in the table: a column's position in the file, and its values unless in `scan`."""

FORMATS: dict[str, Callable[[Path, Notation, Collection[str]], File]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
    **dict.fromkeys([".parquet", ".pq"], ParquetFile),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".gz", ".zip", ".zst", ".duckdb", ".db")


def open_table(path: Path, notation: Notation, wanted: Collection[str]) -> File:
    """`wanted` names columns that the file should have, by which its header is found."""
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise DataError(
            f"{path} is a {suffix} file. Unpack it, or save it as CSV, xlsx, Parquet or JSON Lines."
        )
    return FORMATS.get(suffix, read_delimited)(path, notation, wanted)


@contextmanager
def private_engine() -> Iterator[DuckDBEngine]:
    """A database in memory, so that reading a file asks nothing of the user's own."""
    with duckdb.connect() as conn:
        conn.execute("SET enable_progress_bar = false")
        yield DuckDBEngine(conn)


def for_scoring(file: File, columns: Sequence[Column]) -> Loadable:
    names = {column.name for column in columns}
    positions = [file.find(column.name, names) for column in columns]
    return {
        column.name: (position, read_as(file, position, column))
        for column, position in zip(columns, positions, strict=True)
    }


def with_the_rest(file: File, typed: Loadable) -> Loadable:
    """Add the file's other named columns as they were written, all in the file's order."""
    taken = {position for position, _ in typed.values()}
    columns = dict(typed)
    for position, name in enumerate(map(trim, file.names)):
        if name and position not in taken:
            while name in columns:
                name += f"_{position + 1}"
            columns[name] = position, file.written(position, keep_types=True)
    return dict(sorted(columns.items(), key=lambda item: item[1][0]))


def for_training(file: File, label: str, exclude: Collection[str] = ()) -> Loadable:
    """Excluded columns are not looked into, so nothing in them can stop the training."""
    if not file.rows:
        raise DataError(f"{file.path} has no rows. Give a file of past decisions.")
    label_position, excluded = file.position_of(label), set(map(file.position_of, exclude))
    as_text = set(map(file.position_of, file.notation.text))
    limits.require_at_most(
        len(file.names) - len(excluded) - 1, limits.MAX_COLUMNS, "columns", "Exclude some."
    )
    columns: dict[str, tuple[int, Typed | None]] = {}
    seen: dict[str, int] = {}
    for position, name in enumerate(map(trim, file.names)):
        if not name:
            file.notes.append(f"Column {position + 1} has no name, and was left out.")
            continue
        if seen.setdefault(ascii_lower(name), position) != position:
            raise DataError(f"{file.path} has two columns named {name!r}. Rename one.")
        if position == label_position:
            typed = read_label(file, position, is_text=position in as_text)
        elif position in excluded or ascii_lower(name).startswith(RESERVED_PREFIX):
            typed = file.written(position, keep_types=True)
        elif position in as_text:
            typed = learn_categories(file, position)
        else:
            typed = read_feature(file, position)
        columns[name] = position, typed
    return columns


@contextmanager
def loaded(engine: DuckDBEngine, table: str, file: File, columns: Loadable) -> Iterator[None]:
    """A temporary table with the file's rows in their order, for the length of the block."""
    quote = engine.dialect.identifier
    given = {f"v{position}": typed.values for position, typed in columns.values() if typed}
    frame = pd.DataFrame({"falcc__row": range(file.rows), **given}, copy=False)
    selected = [
        f"{f'v{position}::{typed.type}' if typed else f'c{position}'} AS {quote(name)}"
        for name, (position, typed) in columns.items()
    ]
    source = "falcc__cells" + (f" POSITIONAL JOIN {file.scan}" if file.scan else "")
    with translated_errors():
        engine.conn.register("falcc__cells", frame)
    try:
        engine.execute(
            f"CREATE TEMP TABLE {quote(table)} AS "
            f"SELECT {', '.join(selected) or 'falcc__row'} FROM {source}"
        )
    finally:
        engine.conn.unregister("falcc__cells")
    try:
        yield
    finally:
        engine.execute(f"DROP TABLE temp.{quote(table)}")
