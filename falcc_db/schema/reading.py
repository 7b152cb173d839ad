"""Read a data frame as a model does, and find the values that it has no basis for."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from falcc_db import limits
from falcc_db.errors import DataError
from falcc_db.schema.columns import LARGEST, MICROSECONDS_PER_DAY, Column, Kind, ascii_lower
from falcc_db.schema.cores import on_all_cores
from falcc_exporters.arrays import Floats, Indices
from falcc_exporters.scorer import Columns

People: TypeAlias = pd.DataFrame | Mapping[Any, Any]
"""A data frame, or one person's values by column."""
Faults: TypeAlias = NDArray[np.int8]

_DURATIONS = ("timedelta", "timedelta64")
_KINDS: dict[str, Kind] = {
    "boolean": "boolean",
    **dict.fromkeys(["string", "interval"], "text"),
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(_DURATIONS, "number"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "date"),
}
EXPECTED = {"number": "numbers", "boolean": "booleans", "date": "dates", "text": "text"}


class Fault(IntEnum):
    """What is wrong with one value. From MISSING on, the model abstains by default."""

    NONE = 0
    RARE = 1
    MISSING = 2
    INFINITE = 3
    UNSEEN = 4
    OUT_OF_RANGE = 5

    @classmethod
    def of_missing(cls, column: Column) -> "Fault":
        """The fault of a missing value in this column."""
        if column.has_missing:
            return cls.NONE
        return cls.RARE if column.missing_is_rare else cls.MISSING

    def status(self, column: Column) -> str:
        words = (
            "ok",
            "new or rare value",
            "missing",
            "infinite",
            "value never seen",
            "out of range",
        )
        return f"{column.name}: {words[self]}"


class Rows:
    """Numbers are float64 and texts are categories. A faulty value is replaced by a neutral one."""

    def __init__(self, values: pd.DataFrame | Columns, faults: dict[str, Faults]) -> None:
        self.columns, self.faults = Columns.of(values), faults

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def values(self) -> pd.DataFrame:
        return self.columns.frame

    def take(self, rows: Indices | slice) -> "Rows":
        faults = {name: faults[rows] for name, faults in self.faults.items()}
        return Rows(self.values.iloc[rows].reset_index(drop=True), faults)

    def worst_faults(self, names: Iterable[str]) -> Faults:
        none = np.zeros(len(self), np.int8)
        return np.array([none, *(self.faults[name] for name in names)]).max(axis=0)


def as_frame(rows: Any) -> pd.DataFrame:
    """A data frame with text names. An array's columns are x0, x1, … as in scikit-learn."""
    if isinstance(rows, pd.DataFrame):
        frame = rows.rename(columns=str)
        for position, dtype in enumerate(frame.dtypes):
            if isinstance(dtype, pd.ArrowDtype | pd.PeriodDtype):
                frame.isetitem(position, _decoded(frame.iloc[:, position]))
        return frame
    if hasattr(rows, "to_pandas"):
        return as_frame(rows.to_pandas())
    if hasattr(rows, "to_df"):
        return as_frame(rows.to_df())
    if np.ndim(rows) != 2:
        raise DataError(f"Expected a data frame of rows, but got {type(rows).__name__}.")
    if hasattr(rows, "toarray"):
        fix = "Give the columns as they were before they were encoded: text needs no encoding."
        limits.require_at_most(rows.shape[1], limits.MAX_COLUMNS, "columns in a sparse matrix", fix)
        rows = rows.toarray()
    return pd.DataFrame(rows).infer_objects().add_prefix("x")


def _decoded(series: pd.Series) -> pd.Series:
    dtype = series.dtype
    if isinstance(dtype, pd.ArrowDtype) and dtype.name.startswith("dictionary<"):
        return series.astype(pd.ArrowDtype(dtype.pyarrow_dtype.value_type))
    return series.dt.to_timestamp() if isinstance(dtype, pd.PeriodDtype) else series


def find_name(name: str, names: Iterable[str]) -> str:
    """The one name that matches, without regard to ASCII case, as SQL binds names."""
    names = list(names)
    matches = [other for other in names if ascii_lower(other) == ascii_lower(name)]
    if len(matches) > 1:
        raise DataError(f"{len(matches)} columns are named {name!r}. Rename all but one.")
    if not matches:
        shown = ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
        close = difflib.get_close_matches(name, names, n=1, cutoff=0.8)
        fix = f"Did you mean {close[0]!r}?" if close else "Add or rename it."
        if "," in name and {part.strip() for part in name.split(",")} <= set(names):
            fix = "Give several columns one by one: in a list, or by repeating the flag."
        raise DataError(f"The column {name!r} is missing. {fix} The rows have: {shown}")
    return matches[0]


def _present(series: pd.Series) -> pd.Series | pd.Index:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.categories
    is_told_by_type = series.dtype.kind in "biuf" or isinstance(series.dtype, pd.StringDtype)
    return series if is_told_by_type else series.dropna()


def holds_durations(series: pd.Series) -> bool:
    return pd.api.types.infer_dtype(_present(series)) in _DURATIONS


def kind_of(series: pd.Series) -> Kind | None:
    """The kind of the values, or None if a model reads no such kind or they are of several."""
    present = _present(series)
    inferred = pd.api.types.infer_dtype(present)
    if inferred == "mixed" and all(isinstance(value, UUID) for value in present):
        return "text"
    return _KINDS.get(inferred)


def numbers_of(series: pd.Series, kind: Kind) -> Floats:
    if kind != "date" and series.dtype.kind in "biuf":
        return series.to_numpy(float, copy=True, na_value=np.nan)
    present = series.notna().to_numpy()
    numbers = np.full(len(series), np.nan)
    if kind == "date" and present.any():
        dates = series[present]
        if not pd.api.types.is_datetime64_any_dtype(dates):
            dates = dates.astype(object)
        instants = pd.DatetimeIndex(pd.to_datetime(dates, utc=True))
        days = instants.as_unit("us").asi8 / MICROSECONDS_PER_DAY
        # DuckDB gives an infinite timestamp to pandas as the largest whole number of any unit.
        is_infinite = np.abs(instants.asi8) == np.iinfo(np.int64).max
        numbers[present] = np.where(is_infinite, np.copysign(np.inf, days), days)
    elif present.any() and holds_durations(series):
        spans = pd.to_timedelta(series[present].to_numpy())
        numbers[present] = spans.as_unit("us").asi8 / MICROSECONDS_PER_DAY
    else:
        numbers[present] = series[present].to_numpy(float)
    return numbers


def index_of(people: People) -> pd.Index:
    return people.index if isinstance(people, pd.DataFrame) else pd.RangeIndex(1)


def read_rows(people: People, columns: Sequence[Column]) -> Rows:
    """Plain numbers and texts are kept from pandas, each of whose calls takes microseconds."""
    if isinstance(people, pd.DataFrame):
        size, keys = len(people), people.columns.tolist()
        cells: list[Any] = [None] * len(keys)
        with suppress(ValueError, OverflowError):  # An infinite time has no local form.
            cells = people.to_numpy(object)[0].tolist() if size == 1 else cells
    else:
        size, keys, cells = 1, list(people), list(people.values())
    positions = {ascii_lower(str(key)): position for position, key in enumerate(keys)}

    def read(column: Column) -> tuple[Any, Faults]:
        position = positions.get(ascii_lower(column.name), -1)
        if position < 0 or len(positions) < len(keys):
            find_name(column.name, map(str, keys))
        cell = cells[position]
        if column.kind == "text" and isinstance(cell, str):
            return _read_texts([cell], slice(1), column)
        if column.kind in ("number", "boolean") and isinstance(cell, int | float):
            return _read_numbers(np.array([cell], float), column)
        series = _decoded(
            people.iloc[:, position] if isinstance(people, pd.DataFrame) else _alone(cell, column)
        )
        _require_kind(series, column)
        if column.kind != "text":
            return _read_numbers(numbers_of(series, column.kind), column)
        codes, texts = pd.factorize(series)
        return _read_texts(list(map(str, texts)), codes, column)

    values, faults = {}, {}
    for column, found in zip(columns, on_all_cores(read, columns, size), strict=True):
        values[column.name], faults[column.name] = found
    return Rows(Columns(values, size), faults)


def _alone(value: Any, column: Column) -> pd.Series:
    if pd.api.types.is_list_like(value):
        raise DataError(
            f"A dictionary stands for one person, but its {column.name!r} holds a "
            f"{type(value).__name__}. Give one value for each column, or a data frame."
        )
    return pd.Series([value])


def _require_kind(series: pd.Series, column: Column) -> None:
    kind = kind_of(series)
    fits = column.accepts(kind)
    found = EXPECTED[kind] if kind else f"{pd.api.types.infer_dtype(series)} values"
    if kind == "number" and not column.in_days and holds_durations(series):
        fits, found = False, "durations"
    if fits or series.isna().all():
        return
    raise DataError(
        f"The column {column.name!r} holds {found}, but held {EXPECTED[column.kind]} in training. "
        f"Convert it to {EXPECTED[column.kind]}."
    )


def _read_numbers(numbers: Floats, column: Column) -> tuple[Floats, Faults]:
    for mark in column.marks:
        numbers[numbers == mark] = np.nan
    faults = np.zeros(len(numbers), np.int8)
    if column.is_categorical:
        is_usable = np.isin(numbers, column.categories)
    else:
        is_usable = (numbers >= column.bounds[0]) & (numbers <= column.bounds[1])
    if np.count_nonzero(is_usable) == len(numbers):
        return numbers, faults
    faults[~is_usable] = Fault.UNSEEN if column.is_categorical else Fault.OUT_OF_RANGE
    if not column.is_categorical:
        faults[np.abs(numbers) > LARGEST] = Fault.INFINITE
    faults[np.isnan(numbers)] = Fault.NONE if column.has_missing else Fault.MISSING
    numbers[faults > 0] = column.typical
    return numbers, faults


def _read_texts(
    texts: list[str], positions: Indices | slice, column: Column
) -> tuple[pd.Categorical, Faults]:
    """Each row has the text at its position, and a missing value has the position -1."""
    found, other = [*map(column.number_of, texts), -1], len(column.categories)
    if_new = Fault.UNSEEN if column.sensitive else Fault.RARE
    fault_of = {other: if_new, -1: Fault.of_missing(column)}
    faults = np.array([fault_of.get(each, 0) for each in found], np.int8)
    codes = [other if each < 0 and not column.has_missing else each for each in found]
    coded = np.array(codes, np.min_scalar_type(-other - 2))[positions]
    return pd.Categorical.from_codes(coded, dtype=column.dtype, validate=False), faults[positions]
