"""Open whatever a public function was given as its rows."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from falcc_db.engines.connecting import connection
from falcc_db.engines.duckdb.engine import translated_errors
from falcc_db.engines.engine import Engine
from falcc_db.engines.urls import names_a_server
from falcc_db.errors import DataError, OptionError
from falcc_db.files.notation import Notation
from falcc_db.files.opening import FORMATS, PACKINGS, files_of, no_files, opened, private_engine
from falcc_db.schema.columns import ascii_lower
from falcc_db.schema.reading import as_frame
from falcc_db.sources.table import Source

FRAME = "the data frame"


@contextmanager
def open_source(
    given: Any, engine: Engine | None, notation: Notation, wanted: Collection[str]
) -> Iterator[Source]:
    """Open a path, a data frame, the name of a table in `engine`, or a connection and a name.

    `wanted` names columns that a file should have, by which its header is found.
    """
    if is_file(given, engine):
        with opened(os.fspath(given), notation, wanted) as file:
            yield Source(file.engine, file.table, file)
        return
    if notation != Notation():
        raise OptionError(
            f"{given if isinstance(given, str) else 'The source'} is not a file, so the options "
            "for reading a file would have no effect. Leave them out."
        )
    if isinstance(given, str | tuple):
        conn, name = given if isinstance(given, tuple) else (engine, given)
        with connection(conn, "read") as holder:
            yield Source(holder, name)
    else:
        with held_as(FRAME, given) as holder:
            yield Source(holder, FRAME)


def is_file(given: Any, engine: Engine | None) -> bool:
    """A path is a file. So is a text that names files, unless the engine has such a table."""
    if not isinstance(given, str):
        return isinstance(given, os.PathLike)
    try:
        if engine is None:
            raise no_files(given)
        engine.source(given)
    except (DataError, FileNotFoundError):
        if paths_named(given):
            return True
        if names_a_server(given):
            # The address is not repeated, since it may hold a password.
            fix = "Give the database, and then a table's name."
            raise OptionError(f"A URL is no table or file. {fix}") from None
        if Path(given).suffix.lower() in (*FORMATS, *PACKINGS) or len(Path(given).parts) > 1:
            raise no_files(given) from None
        raise
    return False


def paths_named(text: str) -> list[Path]:
    try:
        return files_of(text) if text else []
    except OSError:  # A table's name may be too long for a path.
        return []


@contextmanager
def held_as(table: str, rows: Any) -> Iterator[Engine]:
    """Yield a private database in which the rows are that table. A frame's index is no column."""
    frame = as_frame(rows).reset_index(drop=True)
    for name, count in Counter(map(ascii_lower, frame.columns)).items():
        if count > 1:
            raise DataError(f"{count} columns are named {name!r}. Rename all but one.")
    if frame.columns.empty:
        raise DataError("The data frame has no columns.")
    frame = pd.DataFrame({name: _storable(frame[name]) for name in frame}, copy=False)
    with private_engine() as (engine, _):
        # DuckDB would take the type of a column of objects from a thousand of its values.
        engine.execute(f"SET pandas_analyze_sample = {len(frame) + 1}")
        with translated_errors():
            engine.conn.from_df(frame).create("falcc__frame")
        engine.execute(f"ALTER TABLE falcc__frame RENAME TO {engine.dialect.identifier(table)}")
        yield engine


def _storable(series: pd.Series) -> pd.Series:
    """Give the same values in a type that DuckDB has. Bands, as from pd.cut, become text."""
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pd.CategoricalDtype):
        if series.cat.categories.inferred_type == "string":
            return series
        series = series.astype(object).where(series.notna(), None)
    if series.dtype == "float16":
        return series.astype("float32")
    if pd.api.types.infer_dtype(series) in ("interval", "period", "mixed-integer", "mixed"):
        present = series.dropna()
        if not any(map(pd.api.types.is_list_like, present)):
            return present.astype(object).map(str).astype("string").reindex(series.index)
    return series
