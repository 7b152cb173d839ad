"""A row's region and group, in SQL."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from falcc_db.compiler.inputs import Inputs, first_known
from falcc_db.model.groups import Groups
from falcc_db.model.model import Model
from falcc_db.model.regions import REACH, Axis, Regions
from falcc_db.schema.columns import Column, Value
from falcc_db.schema.reading import Fault
from falcc_exporters.dialect import Constant, Dialect, add_up
from falcc_exporters.expression import Operand

DENSE_COMBINATIONS = 512


def point_sql(model: Model, inputs: Inputs, numbers: Mapping[str, Operand]) -> list[str]:
    """The row's coordinates. `numbers` holds the operands of the columns that are not text."""
    columns = {column.name: column for column in model.columns}
    return [
        _number_coordinate(axis, numbers[axis.column], inputs.dialect)
        if axis.category is None
        else _text_coordinate(axis, columns[axis.column], inputs)
        for axis in model.regions.axes
    ]


def _number_coordinate(axis: Axis, operand: Operand, dialect: Dialect) -> str:
    origin = dialect.double(axis.origin)
    value = f"COALESCE({operand.sql}, {origin})" if operand.has_missing else operand.sql
    steps = dialect.scaled(value, axis.origin, axis.scale)
    return dialect.floor(dialect.clip(steps, -axis.reach, axis.reach))


def _text_coordinate(axis: Axis, column: Column, inputs: Inputs) -> str:
    outside, inside = axis.place(np.array([0.0, 1.0])).astype(int).tolist()
    steps = [inside if category == axis.category else outside for category in column.categories]
    return inputs.lookup(column, steps, other=outside, missing=outside)


def region_sql(regions: Regions, point: Sequence[str], dialect: Dialect) -> str:
    """The nearest centroid, with each distance computed once.

    Once the part that they all share is taken off, the squared distances are linear forms in whole
    numbers. Each is multiplied by the number of regions and has its own number added, so that the
    remainder of the least one names its region.
    """
    count = len(regions)
    if count == 1:
        return "0"
    never_negative = len(regions.axes) * REACH**2
    slopes = [[-2 * step * count for step in centroid] for centroid in regions.centroids]
    offsets = [
        (sum(step**2 for step in centroid) + never_negative) * count + number
        for number, centroid in enumerate(regions.centroids)
    ]
    return dialect.remainder(dialect.least_form(point, slopes, offsets), count)


def by_group(groups: Groups, results: Sequence[Constant], inputs: Inputs, *, strict: bool) -> str:
    """The result for the row's group. An unknown sensitive value gives NULL if `strict`."""
    dialect, neutral = inputs.dialect, results[groups.neutral]
    unknown = None if strict else neutral
    by_key = dict(zip(groups.keys, results, strict=False))

    def per_value(column: Column, result: Callable[[Value], Constant], other: Constant) -> str:
        missing = other if Fault.of_missing(column) == Fault.MISSING else result(None)
        return inputs.lookup(column, [result(value) for value in column.categories], other, missing)

    if len(groups.columns) < 2:
        if not groups.columns:
            return dialect.literal(neutral)
        return per_value(groups.columns[0], lambda value: by_key.get((value,), neutral), unknown)

    # The values' positions are the digits of one number, which names the combination.
    sizes = [len(column.categories) + 1 for column in groups.columns]
    digits = [
        {
            value: n * math.prod(sizes[:position])
            for n, value in enumerate([*column.categories, None])
        }
        for position, column in enumerate(groups.columns)
    ]
    number = add_up(
        [
            dialect.cast(per_value(column, digit.__getitem__, None), "BIGINT")
            for column, digit in zip(groups.columns, digits, strict=True)
        ]
    )
    by_number = {
        sum(digit[value] for digit, value in zip(digits, key, strict=True)): result
        for key, result in by_key.items()
    }
    if math.prod(sizes) <= DENSE_COMBINATIONS:
        found = dialect.pick(number, [by_number.get(n, neutral) for n in range(math.prod(sizes))])
        return found if strict else first_known([found, dialect.literal(neutral)])
    found = dialect.match_once(number, list(by_number), list(by_number.values()))
    found = first_known([found, dialect.literal(neutral)])
    return f"CASE WHEN {number} IS NOT NULL THEN {found} END" if strict else found
