"""Sensitive groups: the combinations of sensitive values that were large enough to assess."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from falcc_db.schema.columns import Column, Value
from falcc_db.schema.reading import Rows
from falcc_exporters.arrays import Indices

NEUTRAL = "(neutral)"


@dataclass(frozen=True)
class Groups:
    """Groups are numbered as in `keys`. Everyone else is in the neutral group, numbered last."""

    columns: tuple[Column, ...]
    keys: tuple[tuple[Value, ...], ...]

    @property
    def neutral(self) -> int:
        return len(self.keys)

    @property
    def names(self) -> list[str]:
        return [*(name_group(self.columns, key) for key in self.keys), NEUTRAL]

    @property
    def too_small_status(self) -> str:
        return f"{', '.join(column.name for column in self.columns)}: new or very small group"

    def assign(self, rows: Rows) -> Indices:
        numbers = {key: number for number, key in enumerate(self.keys)}
        positions, keys = combinations(self.columns, rows.values)
        groups = np.array([numbers.get(key, self.neutral) for key in keys], np.intp)[positions]
        for column in self.columns:
            groups[rows.faults[column.name] > 0] = self.neutral
        return groups


def name_group(columns: Sequence[Column], key: Sequence[Value]) -> str:
    pairs = zip(columns, key, strict=True)
    return ", ".join(f"{c.name}={c.show(value)}" for c, value in pairs) or "everyone"


def combinations(
    columns: Sequence[Column], values: pd.DataFrame
) -> tuple[Indices, list[tuple[Value, ...]]]:
    """The distinct combinations of the columns' values, and which one each row has."""
    positions = np.zeros(len(values), np.intp)
    banded = [column.banded(values[column.name]) for column in columns]
    for series in banded:
        codes, uniques = pd.factorize(series, use_na_sentinel=False)
        positions = pd.factorize(positions * len(uniques) + codes)[0]
    first_rows = np.unique(positions, return_index=True)[1]
    found = [series.iloc[first_rows].tolist() for series in banded]
    keys = [
        tuple(None if pd.isna(column[row]) else column[row] for column in found)
        for row in range(len(first_rows))
    ]
    return positions, keys
