"""Recognise the columns that hold a protected attribute, or all but copy one."""

import numpy as np
import pandas as pd

from falcc_db.limits import MIN_PEOPLE
from falcc_db.profile.names import (
    are_groups,
    are_marital_statuses,
    names_protected,
    restricted_trait,
)
from falcc_db.schema.columns import Column
from falcc_exporters.arrays import Indices

PROTECTED = "named for a protected attribute"
COPY_ERRORS = 0.15
"""A near copy makes at most this share of the errors of a constant answer."""
FEW_VALUES = 12
"""Text with many more values, such as a postcode, may reveal a group but is no copy of it."""
LEAST_SHARE = 0.05
"""A column of several values is no copy if it marks only a smaller group, such as companies."""
LEVELS = 200


def why_protected(column: Column) -> str | None:
    """Tell why no model should read the column. Its values say so, or else its name."""
    if names_protected(column.name):
        return PROTECTED
    return "a list of protected groups" if are_groups(_texts(column)) else None


def trait_of(column: Column) -> str | None:
    """Name what the column holds, if the law often restricts its use."""
    is_marital = are_marital_statuses(_texts(column))
    return "marital status" if is_marital else restricted_trait(column.name)


def _texts(column: Column) -> list[str]:
    return list(map(str, column.categories)) if column.kind == "text" else []


def levels_of(values: pd.Series, most: int = LEVELS) -> Indices:
    """Number the values in rising order from 1, and a missing one as 0. Neighbours may share."""
    levels, distinct = pd.factorize(values, sort=True)
    if len(distinct) > most and not isinstance(values.dtype, pd.CategoricalDtype):
        cuts = np.unique(np.quantile(levels[levels >= 0], np.arange(1, most) / most))
        levels = np.where(levels < 0, -1, np.searchsorted(cuts, levels))
    return levels + 1


def crossed(levels: Indices, classes: Indices) -> Indices:
    """Count the rows of each level and class."""
    shape = levels.max() + 1, classes.max() + 1
    return np.bincount(levels * shape[1] + classes, minlength=shape[0] * shape[1]).reshape(shape)


def tells_a_class(counts: Indices, *, is_ordered: bool, least: float = 0) -> bool:
    """Tell whether the levels, or one cut through them, say of nearly all who is in some class."""
    sides = np.stack([counts, counts.sum(axis=1, keepdims=True) - counts])
    if is_ordered and len(counts) > FEW_VALUES:
        below = sides[:, 1:].cumsum(axis=1)
        cuts = below.min(axis=0) + (below[:, -1:] - below).min(axis=0)
        errors = sides[:, 0].min(axis=0) + cuts.min(axis=0)
    else:
        errors = sides.min(axis=0).sum(axis=0)
    constant_errors = sides.sum(axis=1).min(axis=0)
    is_common = constant_errors >= max(MIN_PEOPLE, least * counts.sum())
    return bool(np.any(is_common & (errors <= COPY_ERRORS * constant_errors)))


def is_copy(column: Column, levels: Indices, groups: Indices) -> bool:
    """Tell whether the column says who is in one of the groups, or is a flag for several.

    People of unknown group do not count, since a gap in one column often goes with one in another.
    """
    if not groups.any():
        return False
    counts = crossed(levels[groups > 0], groups[groups > 0])
    if column.kind == "text" and len(column.categories) > max(FEW_VALUES, 2 * groups.max()):
        return False
    if np.count_nonzero(counts.sum(axis=1)) == 2:
        return any(tells_a_class(each, is_ordered=False) for each in (counts, counts.T))
    return tells_a_class(counts, is_ordered=column.kind != "text", least=LEAST_SHARE)
