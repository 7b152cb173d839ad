"""The direction of a person's value, such as "high", "missing" or the value's category."""

from typing import Any

import numpy as np
import pandas as pd

from falcc_db.model.baseline import ReasonBaseline
from falcc_db.model.factors import MISSING, SIDES
from falcc_db.model.model import Model
from falcc_db.schema.columns import LARGEST, Column
from falcc_db.schema.reading import Fault, Rows
from falcc_exporters.arrays import Indices
from falcc_exporters.scorer import OneOf, splits


def named_values(model: Model) -> dict[str, dict[Any, str]]:
    """By ordinary column, the values that are no amounts, each with the text that names it.

    These are categories, true and false, codes, and the numbers that a scorer singles out.
    """
    values: dict[str, list[Any]] = {
        column.name: [0.0, 1.0] if column.kind == "boolean" else [*column.categories, *column.codes]
        for column in model.features
    }
    numbers = {column.name for column in model.features if column.kind in SIDES}
    for scorer in model.scorers:
        for test in (split.condition for tree in scorer.trees for split in splits(tree)):
            if isinstance(test, OneOf) and test.column in numbers:
                values[test.column] += map(float, test.values)
    return {c.name: {value: c.show(value) for value in values[c.name]} for c in model.features}


def ordinary_range(baseline: ReasonBaseline, column: Column) -> tuple[float, float]:
    """Where training found no such range, none of the column's numbers is called high or low."""
    found = (each[1:] for each in baseline.ordinary if each[0] == column.name)
    return next(found, (-LARGEST, LARGEST))


def directions_of(
    model: Model, baseline: ReasonBaseline, rows: Rows
) -> tuple[Indices, list[str | None]]:
    """By row and column, a position among the names of the directions, and those names.

    A sensitive value has no direction, nor has one that the neutral rule replaced.
    """
    directions = np.zeros((len(model.columns), len(rows)), np.intp)
    named, names = named_values(model), [None, MISSING]
    for column, found in zip(model.features, directions, strict=False):
        values, faults = rows.values[column.name], rows.faults[column.name]
        if column.kind in SIDES:
            low, high = ordinary_range(baseline, column)
            found[values < low], found[values > high] = len(names), len(names) + 1
            names += SIDES[column.kind]
        positions = pd.Index(list(named[column.name])).get_indexer(values)
        np.copyto(found, len(names) + positions, where=positions >= 0)
        names += named[column.name].values()
        found[faults > 0] = 0
        found[values.isna().to_numpy() | (faults == Fault.MISSING)] = 1
    return directions.T, names
