"""Sensitive groups: the combinations of sensitive values that were large enough to assess."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from falcc_db.schema.columns import Column, Value
from falcc_db.schema.reading import Rows
from falcc_exporters.arrays import Indices, Mask
from falcc_exporters.scorer import Columns, OneOf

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
        groups = np.full(len(rows), self.neutral)
        is_known = rows.worst_faults(column.name for column in self.columns) == 0
        for number, shared in enumerate(self.shared_values(rows)):
            groups -= reduce(np.logical_and, shared, is_known) * (self.neutral - number)
        return groups

    def shared_values(self, rows: Rows) -> list[list[Mask]]:
        """By group and column, whether each row has the value that the group has there."""
        has = {}
        for column, values in zip(self.columns, zip(*self.keys, strict=True), strict=False):
            name, given = column.name, rows.columns
            if column.edges:
                given = Columns({name: column.bands_of(given.numbers(name))}, len(rows))
            for value in set(values):
                wanted: Any = () if value is None else (value,)
                has[name, value] = given.holds(OneOf(name, wanted, missing=value is None))
        names = [column.name for column in self.columns]
        return [[has[pair] for pair in zip(names, key, strict=True)] for key in self.keys]

    def moved(self, rows: Rows, key: Sequence[Value]) -> Rows:
        """The same people, as if all were in the group with this key."""
        values, faults = rows.values.copy(deep=False), dict(rows.faults)
        for column, value in zip(self.columns, key, strict=True):
            values[column.name] = pd.Series(value, values.index, values[column.name].dtype)
            faults[column.name] = np.zeros(len(rows), np.int8)
        return Rows(values, faults)


def name_group(columns: Sequence[Column], key: Sequence[Value]) -> str:
    pairs = zip(columns, key, strict=True)
    return ", ".join(f"{c.name}={c.show(value)}" for c, value in pairs) or "everyone"
