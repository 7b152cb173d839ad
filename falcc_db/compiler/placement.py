"""A row's region and group, in SQL."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from falcc_db.compiler.dialect import Constant, Dialect, add_up
from falcc_db.compiler.inputs import CodedInputs, Inputs, first_known, values_by_code
from falcc_db.model.groups import Groups
from falcc_db.model.regions import REACH, Axis, Regions
from falcc_db.schema.columns import LARGEST, Column, Value
from falcc_db.schema.reading import Fault
from falcc_exporters.limits import last_passing

DENSE_COMBINATIONS = 512


def coordinate_sql(axis: Axis, column: Column, inputs: CodedInputs) -> str:
    """The twin of `Axis.place`, for a coded value that has a basis or follows the neutral rule."""
    dialect, value, double = inputs.dialect, inputs.reference(column.name), inputs.dialect.double
    if axis.category is not None:
        outside, inside = map(double, axis.place(np.array([0.0, 1.0])))
        codes = [code for code, text in enumerate(values_by_code(column)) if text == axis.category]
        return f"CASE WHEN {dialect.among(value, codes)} THEN {inside} ELSE {outside} END"
    # Comparing the value itself is cheaper than clipping its steps, and never gives NULL.
    scale, reach = abs(axis.scale), math.copysign(axis.reach, axis.scale)
    low = last_passing(lambda x: (x - axis.origin) * scale < -axis.reach, axis.origin)
    high = last_passing(lambda x: (x - axis.origin) * scale <= axis.reach, axis.origin)
    branches = [f"WHEN {value} IS NULL THEN {double(0)}"] * column.has_missing
    if high is not None and high < max(*column.bounds, column.typical):
        branches.append(f"WHEN {value} > {dialect.beside_double(high)} THEN {double(reach)}")
    steps = dialect.floor(dialect.scaled(value, axis.origin, axis.scale))
    least = dialect.beside_double(-2 * LARGEST if low is None else low)
    return (
        f"CASE {' '.join(branches)} WHEN {value} > {least} THEN {steps} ELSE {double(-reach)} END"
    )


def region_sql(regions: Regions, point: Sequence[str], dialect: Dialect) -> str:
    """The nearest centroid, with each distance computed once.

    Once the first centroid's is taken off, the squared distances are linear forms in whole numbers.
    Each is multiplied by the number of regions and has its own number added, so that the remainder
    of the least one names its region.
    """
    count, centroids = len(regions), np.array(regions.centroids, np.int64)
    if count == 1:
        return "0"
    never_negative, squares = len(regions.axes) * (2 * REACH) ** 2, (centroids**2).sum(axis=1)
    slopes = (2 * count * (centroids[0] - centroids)).tolist()
    offsets = ((squares - squares[0] + never_negative) * count + np.arange(count)).tolist()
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
    found = dialect.look_up(number, list(by_number), list(by_number.values()))
    found = first_known([found, dialect.literal(neutral)])
    return f"CASE WHEN {number} IS NOT NULL THEN {found} END" if strict else found
