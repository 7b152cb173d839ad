"""A table to compare methods on: its rows, sensitive columns and outcomes."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from falcc_db.errors import DataError
from falcc_exporters.arrays import Indices

MIN_ROWS = 200
MIN_GROUP = 40
"""Decouple and FALCES need every group among both the training and the validation rows."""

notes = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    frame: pd.DataFrame
    """Every column but the label."""
    sensitive: tuple[str, ...]
    outcomes: Indices
    """1 where the label is good for the person."""

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def groups(self) -> Indices:
        return self.frame.groupby(list(self.sensitive), dropna=False).ngroup().to_numpy()

    @cached_property
    def fingerprint(self) -> str:
        """Ties stored results to these very rows."""
        rows = pd.util.hash_pandas_object(self.frame, index=False).to_numpy()
        parts = (rows, self.groups, self.outcomes)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:16]

    def take(self, rows: Indices) -> "Task":
        frame = self.frame.iloc[rows].reset_index(drop=True)
        return replace(self, frame=frame, outcomes=self.outcomes[rows])

    def comparable(self, most_rows: int | None = None) -> "Task":
        """A sample of up to `most_rows` rows, without the groups that are too small to split."""
        drawn = self.take(np.sort(np.random.default_rng(0).permutation(len(self))[:most_rows]))
        task = drawn.take(np.flatnonzero(np.bincount(drawn.groups)[drawn.groups] >= MIN_GROUP))
        if small := len(drawn) - len(task):
            notes.warning(f"{self.name}: left out {small:,} rows in groups under {MIN_GROUP}.")
        if len(task) < MIN_ROWS or not task.groups.any() or not 0 < task.outcomes.mean() < 1:
            raise DataError(
                f"{self.name} is too small to compare methods on. Give at least {MIN_ROWS} rows, "
                f"with both label values and two sensitive groups of {MIN_GROUP} people."
            )
        return task


def from_table(
    name: str,
    table: pd.DataFrame,
    label: str,
    sensitive: Sequence[str],
    favorable: str,
    exclude: Sequence[str] = (),
) -> Task:
    """`favorable` is the good label value as it would be typed, such as "1" or "yes"."""
    for column in (label, *sensitive, *exclude):
        if column not in table:
            raise DataError(f"{name} has no column {column!r}. It has: {', '.join(table)}.")
    if {label, *exclude} & {*sensitive} or label in exclude:
        raise DataError("A column can be only one of the label, sensitive and excluded.")
    table = table.drop(columns=list(exclude)).replace([np.inf, -np.inf], np.nan)
    if unlabelled := table[label].isna().sum():
        notes.warning(f"{name}: left out {unlabelled:,} rows without a label.")
    table = table.dropna(subset=label).reset_index(drop=True)
    labels = table.pop(label).convert_dtypes().astype(str).str.lower()
    values = sorted(labels.unique())
    if len(values) != 2 or favorable.lower() not in values:
        raise DataError(
            f"The label {label!r} needs two values, one of them the favourable {favorable!r}. "
            f"It has {len(values):,}: {', '.join(values[:5])}."
        )
    if len(table.columns) == len({*sensitive}):
        raise DataError(f"{name} has no column to learn from. Add one that is not sensitive.")
    outcomes = (labels == favorable.lower()).to_numpy(np.intp)
    return Task(name, table, tuple(dict.fromkeys(sensitive)), outcomes)


def read_table(path: Path) -> pd.DataFrame:
    try:
        if path.suffix.lower() == ".parquet":
            return duckdb.read_parquet(str(path)).df()
        return pd.read_csv(path, low_memory=False)
    except (ValueError, duckdb.Error) as error:
        raise DataError(f"{path} cannot be read as CSV or Parquet: {error}") from error
