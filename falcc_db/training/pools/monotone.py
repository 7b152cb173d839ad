"""Keep a scorecard's weights in the order that its shapes and `monotone` ask for.

An order is a list of pairs of weights, of which the first may not be above the second. A pair may
name ZERO in place of a weight, which fixes the sign of the other.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypeVar

import numpy as np

from falcc_db.errors import OptionError
from falcc_db.schema.columns import ascii_lower
from falcc_db.training.data.sample import Sample
from falcc_db.training.options import Options
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import AtMost, Tree, leaves, splits

ZERO = -1
T = TypeVar("T")
Order: TypeAlias = Sequence[tuple[int, int]]


def by_feature(given: Mapping[str, T] | None, option: str, sample: Sample) -> dict[str, T]:
    """Key an option's values by the names of the numeric columns that training learns from."""
    numbers = {ascii_lower(c.name): c.name for c in sample.features if c.kind != "text"}
    for name in given or {}:
        if ascii_lower(name) not in numbers:
            raise OptionError(
                f"{option} names {name!r}, which is no ordinary column of numbers that training "
                f"learns from. Choose from: {', '.join(numbers.values()) or 'none'}."
            )
    return {numbers[ascii_lower(name)]: value for name, value in (given or {}).items()}


def score_directions(options: Options, sample: Sample) -> dict[str, int]:
    """Give the way in which the score must move with each monotone column.

    `monotone` speaks of the favourable value, and a score of the label's second value.
    """
    directions = by_feature(options.monotone, "monotone", sample)
    sign = 1 if not directions or sample.label.index_of(options.favorable) else -1
    return {name: sign * direction for name, direction in directions.items()}


def order_of_signs(signs: Sequence[int]) -> Order:
    """Give the order that fixes the signs of a part's first weights. A sign of 0 is free."""
    return [(ZERO, n) if sign > 0 else (n, ZERO) for n, sign in enumerate(signs) if sign]


def order_of_leaves(numbered: Tree, steps: Mapping[str, Mapping[float, int]]) -> Order:
    """Where a split has a direction, every leaf of the worse side stays below the better side."""
    return [
        (int(low), int(high)) if direction > 0 else (int(high), int(low))
        for split in splits(numbered)
        if isinstance(test := split.condition, AtMost)
        and (direction := steps.get(test.column, {}).get(test.limit))
        for low in leaves(split.yes)
        for high in leaves(split.no)
    ]


def as_constraints(orders: Sequence[Order], sizes: Sequence[int]) -> Floats:
    """Give a matrix whose product with all the weights has no negative entry if they comply."""
    rows = np.zeros((sum(map(len, orders)), sum(sizes)))
    starts = np.cumsum([0, *sizes])
    pairs = ((start, pair) for start, order in zip(starts, orders, strict=False) for pair in order)
    for row, (start, pair) in zip(rows, pairs, strict=True):
        for sign, weight in zip((-1, 1), pair, strict=True):
            if weight != ZERO:
                row[start + weight] = sign
    return rows


def in_order(weights: Floats, order: Order) -> Floats:
    """Remove what is left of a violation after the search, so that the order holds exactly."""
    padded = np.append(weights, 0.0)
    while broken := [(low, high) for low, high in order if padded[low] > padded[high]]:
        for low, high in broken:
            if high == ZERO:
                padded[low] = 0.0
            else:
                padded[high] = max(padded[low], padded[high])
    return padded[:-1]
