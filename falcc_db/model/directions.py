"""The direction of a person's value, such as "high", "missing" or the value's category."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from falcc_db.model.baseline import ReasonBaseline
from falcc_db.model.factors import MISSING, SIDES
from falcc_db.model.model import Model
from falcc_db.schema.columns import LARGEST, Column
from falcc_db.schema.reading import Fault, Rows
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


def directions_of(model: Model, baseline: ReasonBaseline, rows: Rows) -> NDArray[np.object_]:
    """By row and column. A sensitive value has none, nor has one that the neutral rule replaced."""
    directions = np.full((len(rows.values), len(model.columns)), None, object)
    named = named_values(model)
    for column, found in zip(model.features, directions.T, strict=False):
        values, faults = rows.values[column.name], rows.faults[column.name]
        if column.kind in SIDES:
            low, high = ordinary_range(baseline, column)
            found[values < low], found[values > high] = SIDES[column.kind]
        is_named = values.isin(list(named[column.name])).to_numpy()
        found[is_named] = [named[column.name][value] for value in values[is_named]]
        found[faults > 0] = None
        found[values.isna().to_numpy() | (faults == Fault.MISSING)] = MISSING
    return directions
