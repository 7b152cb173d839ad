"""Read a data frame as a model does, and find the values that it has no basis for."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from falcc_db import limits
from falcc_db.errors import DataError
from falcc_db.schema.columns import LARGEST, MICROSECONDS_PER_DAY, Column, Kind, ascii_lower, fold
from falcc_exporters.arrays import Floats, Indices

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


@dataclass(frozen=True)
class Rows:
    values: pd.DataFrame
    """Numbers are float64 and texts are categories. A faulty value is replaced by a neutral one."""
    faults: dict[str, NDArray[np.int8]]

    def take(self, rows: Indices) -> "Rows":
        faults = {name: faults[rows] for name, faults in self.faults.items()}
        return Rows(self.values.iloc[rows].reset_index(drop=True), faults)


def as_frame(rows: Any) -> pd.DataFrame:
    """A data frame with text names. An array's columns are x0, x1, … as in scikit-learn."""
    if isinstance(rows, pd.DataFrame):
        frame = rows.rename(columns=str)
        for position, dtype in enumerate(frame.dtypes):
            if isinstance(dtype, pd.ArrowDtype) and dtype.name.startswith("dictionary<"):
                decoded = pd.ArrowDtype(dtype.pyarrow_dtype.value_type)
                frame.isetitem(position, frame.iloc[:, position].astype(decoded))
            elif isinstance(dtype, pd.PeriodDtype):
                frame.isetitem(position, frame.iloc[:, position].dt.to_timestamp())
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
    is_coded = isinstance(series.dtype, pd.CategoricalDtype)
    return series.cat.categories if is_coded else series.dropna()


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


def read_rows(frame: pd.DataFrame, columns: Sequence[Column]) -> Rows:
    values, faults = {}, {}
    for column in columns:
        series = frame[find_name(column.name, frame.columns)]
        _require_kind(series, column)
        read = _read_text if column.kind == "text" else _read_numbers
        values[column.name], faults[column.name] = read(series, column)
    return Rows(pd.DataFrame(values, index=pd.RangeIndex(len(frame)), copy=False), faults)


def _require_kind(series: pd.Series, column: Column) -> None:
    kind = kind_of(series)
    fits = kind == column.kind or {kind, column.kind} == {"number", "boolean"}
    found = EXPECTED[kind] if kind else f"{pd.api.types.infer_dtype(series)} values"
    if kind == "number" and not column.in_days and holds_durations(series):
        fits, found = False, "durations"
    if fits or series.isna().all():
        return
    raise DataError(
        f"The column {column.name!r} holds {found}, but held {EXPECTED[column.kind]} in training. "
        f"Convert it to {EXPECTED[column.kind]}."
    )


def _read_numbers(series: pd.Series, column: Column) -> tuple[Floats, NDArray[np.int8]]:
    numbers = numbers_of(series, column.kind)
    numbers[np.isin(numbers, column.marks)] = np.nan
    missing = np.isnan(numbers)
    faults = np.zeros(len(numbers), np.int8)
    if column.is_categorical:
        faults[~missing & ~np.isin(numbers, column.categories)] = Fault.UNSEEN
    else:
        faults[(numbers < column.bounds[0]) | (numbers > column.bounds[1])] = Fault.OUT_OF_RANGE
        faults[np.abs(numbers) > LARGEST] = Fault.INFINITE
    if not column.has_missing:
        faults[missing] = Fault.MISSING
    numbers[faults > 0] = column.typical
    return numbers, faults


def _read_text(series: pd.Series, column: Column) -> tuple[pd.Categorical, NDArray[np.int8]]:
    known = {name: code for code, name in enumerate(column.categories)}
    other = len(known)
    by_spelling = {spelling: known[name] for spelling, name in column.spellings.items()}
    by_spelling |= dict.fromkeys(map(str, column.marks), -1)
    positions, texts = pd.factorize(series)
    recoded = [known.get(text, by_spelling.get(fold(text), other)) for text in map(str, texts)]
    codes = np.array([*recoded, -1])[positions]
    faults = np.zeros(len(codes), np.int8)
    faults[codes == other] = Fault.UNSEEN if column.sensitive else Fault.RARE
    if not column.has_missing:
        faults[codes < 0] = Fault.of_missing(column)
        codes[codes < 0] = other
    names = pd.Index([*column.categories, column.other], dtype=object)
    return pd.Categorical.from_codes(codes, names), faults
