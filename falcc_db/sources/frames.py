"""Copy a data frame into a private database, where it is read as any table is."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from falcc_db.engines.duckdb.engine import translated_errors
from falcc_db.engines.engine import Engine
from falcc_db.errors import DataError
from falcc_db.files.opening import private_engine
from falcc_db.schema.columns import ascii_lower
from falcc_db.schema.reading import as_frame


@contextmanager
def held_as(table: str, rows: Any) -> Iterator[Engine]:
    """Yield a database in which the rows are that table. The frame's index is no column."""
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
