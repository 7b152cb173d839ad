"""Each part of a scorecard adds columns to the design, and becomes points once it is fitted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from falcc_db.model.regions import STEPS_PER_DEVIATION, Axis
from falcc_db.schema.columns import LARGEST, Column
from falcc_db.training.data.sample import Sample
from falcc_db.training.pools.bins import TextBins, bin_text, category_codes, category_effects
from falcc_db.training.pools.monotone import Order, order_of_leaves, order_of_signs
from falcc_db.training.pools.shapes import Steps
from falcc_db.training.pools.trees import LEAF_RIDGE, LEAVES
from falcc_db.training.selection.matrices import Matrix, OneHot
from falcc_exporters.arrays import Floats, Indices
from falcc_exporters.scorer import AtMost, OneOf, Split, Term, Tree, map_leaves, splits

WILD = 20.0
NUMBER_RIDGE = 5.0
CATEGORY_RIDGE = 2.0
NUMBER_PRICE, TEXT_PRICE, TREE_PRICE = 1e-5, 1e-4, 2e-5
"""A part must save this much loss to be worth its time in SQL."""


@dataclass(frozen=True)
class Part:
    """A part has some columns of the design, whose weights `build` turns into trees or terms."""

    matrices: Sequence[Matrix]
    ridges: Floats
    build: Callable[[Floats], list[Tree | Term]]
    price: float | None
    column: str | None = None
    """This is the column that it reads, if that is a single one."""
    order: Order = ()
    bins: TextBins | None = None
    """A text column's part has one weight for each of these bins that holds some row."""


def number_part(axis: Axis, column: Column, sample: Sample, shape: Steps | int) -> Part:
    """`shape` is the sign of a slope, where 0 is free, or else the steps of a number that turns.

    Such a number gets no slope, since steps against a slope would make a saw of its points.
    """
    numbers, codes = axis.read(sample.values), column.codes
    scale, is_amount = axis.scale / STEPS_PER_DEVIATION, ~np.isin(numbers, codes)
    if isinstance(shape, int):
        # A few wild values, such as 999999999 for "unknown", must not set everyone else's slope.
        design = [np.clip(np.nan_to_num(numbers - axis.origin) * scale, -WILD, WILD) * is_amount]
        signs, ridges = [shape], [NUMBER_RIDGE]
    else:
        design = [np.where(is_amount, numbers > limit, 0.0) for limit in shape]
        signs, ridges = list(shape.values()), [CATEGORY_RIDGE] * len(shape)
    design += [numbers == code for code in codes]
    if column.has_missing:
        design.append(np.isnan(numbers))
    # Centring costs a subtraction per row, so it is kept only where rounding would show.
    origin = axis.origin if abs(axis.origin) * scale > 1e3 else 0.0

    def build(points: Floats) -> list[Tree | Term]:
        pieces: list[Tree | Term]
        if isinstance(shape, int):
            weight = float(f"{points[0] * scale:.4g}")
            term = Term(column.name, weight, origin, axis.origin)
            pieces = [term, float(round((origin - axis.origin) * weight))]
            as_amounts = [(code - axis.origin) * weight for code in codes]
        else:
            rises = dict(zip(shape, points.round().tolist(), strict=False))
            pieces = [Split(AtMost(column.name, x, True), 0.0, rises[x]) for x in rises]
            as_amounts = [sum(rises[x] for x in rises if code > x) for code in codes]
        # Those pieces read a code as an amount, so what they give it is taken back.
        for code, own, given in zip(codes, points[len(signs) :], as_amounts, strict=False):
            pieces.append(Split(OneOf(column.name, (code,)), float(round(own - given)), 0.0))
        if column.has_missing:
            pieces.append(Split(AtMost(column.name, LARGEST), 0.0, float(round(points[-1]))))
        return pieces

    ridges += [CATEGORY_RIDGE] * (len(design) - len(signs))
    matrices = [each.astype(np.float32) for each in design]
    return Part(matrices, np.array(ridges), build, NUMBER_PRICE, column.name, order_of_signs(signs))


def text_part(bins: TextBins) -> Part:
    used = np.flatnonzero(np.bincount(bins.of_rows))

    def build(points: Floats) -> list[Tree | Term]:
        # Measured from the average person, whose points a category with no rows then gets.
        average = round(points[bins.among_used].mean())
        return [
            float(average),
            *(
                Split(bins.among(bins.of_values == number), float(round(value) - average), 0.0)
                for number, value in zip(used, points, strict=True)
            ),
        ]

    one_hot = OneHot(bins.among_used.astype(np.uint8), len(used))
    ridges = np.full(len(used), CATEGORY_RIDGE)
    return Part([one_hot], ridges, build, TEXT_PRICE, bins.column.name, bins=bins)


def rebinned(
    bins: TextBins, sample: Sample, wanted: Floats, trust: Floats
) -> tuple[TextBins, Floats]:
    """Bin a column by the weights that its rows want, and give the new bins and their weights.

    `trust` says how much each row's wish counts.
    """
    effects = category_effects(bins.column, sample, wanted, trust, CATEGORY_RIDGE)
    effects += np.average(wanted, weights=trust)
    codes = category_codes(bins.column, sample)[0]
    bins = bin_text(bins.column, sample, effects)
    bin_of = bins.among_used
    return bins, np.bincount(bin_of, effects[codes]) / np.bincount(bin_of)


def tree_part(numbered: Tree, leaf_of: Indices, steps: Mapping[str, Steps]) -> Part:
    def build(points: Floats) -> list[Tree | Term]:
        return [map_leaves(numbered, lambda leaf: float(round(points[int(leaf)])))]

    text_tests = sum(isinstance(split.condition, OneOf) for split in splits(numbered))
    price, order = TREE_PRICE + TEXT_PRICE * text_tests, order_of_leaves(numbered, steps)
    one_hot = OneHot(leaf_of.astype(np.uint8), LEAVES)
    read = {split.condition.column for split in splits(numbered)}
    column = read.pop() if len(read) == 1 else None
    return Part([one_hot], np.full(LEAVES, LEAF_RIDGE), build, price, column, order)
