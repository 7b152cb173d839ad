"""Find the sensitive groups that are large enough to assess."""

import math

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.errors import DataError
from falcc_db.model.groups import Groups
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import Rows
from falcc_exporters.arrays import Indices, Mask


def find_groups(
    sensitive: tuple[Column, ...], rows: Rows, usable: Mask, person_of: Indices, notes: list[str]
) -> Groups:
    if not sensitive:
        return Groups((), ((),))
    known = usable & ~np.any([rows.faults[column.name] for column in sensitive], axis=0)
    values = [column.banded(rows.values[column.name])[known] for column in sensitive]
    people = pd.Series(person_of[known], values[0].index)
    sizes = people.groupby(values, dropna=False, observed=True).nunique()
    found = sizes.index.to_frame().to_numpy(object)
    keys = [tuple(None if pd.isna(value) else value for value in key) for key in found]
    smallest = min(limits.MIN_GROUP, len(np.unique(person_of[usable])) // 4)
    assessed = [key for key, size in zip(keys, sizes, strict=True) if size >= smallest]
    fix = "Use fewer sensitive columns, or combine their values into fewer."
    if not assessed:
        raise DataError(f"No sensitive group has {smallest} people, so none can be assessed. {fix}")
    limits.require_at_most(len(assessed), limits.MAX_GROUPS, "sensitive groups", fix)
    limits.require_at_most(
        math.prod(len(column.categories) + 1 for column in sensitive),
        limits.MAX_COMBINATIONS,
        "possible combinations of sensitive values",
        fix,
    )
    if small := len(keys) - len(assessed):
        notes.append(
            f"Groups too small to assess, and decided by the neutral rule: {small:,}, "
            f"with {sizes[sizes < smallest].sum():,} people in all."
            + (f" {fix}" if sizes[sizes < smallest].sum() > 0.1 * sizes.sum() else "")
        )
    if len(assessed) == 1:
        notes.append("Only one group can be assessed, so there is no bias to measure or reduce.")
    in_order = sorted(assessed, key=lambda key: [(value is None, value) for value in key])
    return Groups(sensitive, tuple(in_order))
