"""Grow one small tree on the slopes of a loss, best split first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from falcc_db.training.pools.bins import BINS, MISSING_BIN, Bins, TextBins
from falcc_db.training.pools.shapes import Steps
from falcc_exporters.arrays import Floats, Indices
from falcc_exporters.scorer import Split, Tree, map_leaves

LEAVES = 4
MIN_LEAF_ROWS = 20
LEAF_RIDGE = 15.0
TEXT_DISCOUNT = 0.6
"""A test on text costs several times one on a number in SQL, so it has to gain more."""


@dataclass(frozen=True, eq=False)
class _Leaf:
    rows: Indices
    sums: Floats
    """These add up the slopes, the curvatures and the rows, by column and bin."""


def grow_trees(
    columns: Sequence[Bins],
    slopes: Floats,
    curvatures: Floats,
    ways: Iterable[Mapping[str, Steps]],
    interactions: bool,
) -> Iterator[tuple[Tree, Indices]]:
    """For each way, yield a tree whose leaves are numbered from 0, and the leaf of each row.

    A way gives some columns a direction at each of their limits, which a split there must keep.
    Without `interactions`, a tree keeps to the column of its first split.
    """

    def leaf_of(rows: Indices) -> _Leaf:
        parts = (slopes[rows], curvatures[rows], None)
        bins = (column.of_rows.take(rows).astype(np.intp) for column in columns)
        return _Leaf(rows, np.array([[np.bincount(b, p, BINS) for p in parts] for b in bins]))

    @cache  # The ways mostly begin with the same splits.
    def parted(parent: _Leaf, column: int, last_bin: int, with_missing: int) -> list[_Leaf]:
        bins = columns[column].of_rows[parent.rows]
        holds = np.where(bins == MISSING_BIN, bool(with_missing), bins <= last_bin)
        sides = parent.rows[holds], parent.rows[~holds]
        # Only the smaller side is added up, since the other has the rest of the parent's sums.
        small = leaf_of(min(sides, key=len))
        return [small if r is small.rows else _Leaf(r, parent.sums - small.sums) for r in sides]

    root = leaf_of(np.arange(len(slopes)))
    for steps in ways:
        signs = np.zeros((len(columns), MISSING_BIN), np.intp)
        for row, each in zip(signs, columns, strict=True):
            directions = list(steps.get(each.column.name, {}).values())
            row[: len(directions)] = directions
        discounts = np.array([TEXT_DISCOUNT if isinstance(c, TextBins) else 1 for c in columns])
        tree: Tree = 0.0
        leaves, leaf_numbers = [root], np.zeros(len(slopes), np.intp)
        for new in range(1, LEAVES):
            gains = np.array([_gains(leaf.sums, signs) * discounts[:, None] for leaf in leaves])
            if gains.max() <= 0:
                break
            old, missing, column, last_bin = map(int, np.unravel_index(gains.argmax(), gains.shape))
            if not interactions:
                discounts = discounts * (np.arange(len(columns)) == column)
            split = Split(columns[column].up_to(last_bin, bool(missing)), float(old), float(new))
            tree = _replace_leaf(tree, split)
            leaves[old], failing = parted(leaves[old], column, last_bin, missing)
            leaves.append(failing)
            leaf_numbers[failing.rows] = new
        yield tree, leaf_numbers


def _replace_leaf(tree: Tree, split: Split) -> Tree:
    return map_leaves(tree, lambda leaf: split if leaf == split.yes else leaf)


def _gains(sums: Floats, signs: Indices) -> Floats:
    """Give the gain of each split, by where missing values go, column and last bin."""
    up_to = sums[..., :MISSING_BIN].cumsum(axis=-1)
    total = sums.sum(axis=-1, keepdims=True)
    yes = np.stack([up_to, up_to + sums[..., MISSING_BIN:]])
    no = total - yes

    def worth(side: Floats) -> Floats:
        return side[..., 0, :] ** 2 / (side[..., 1, :] + LEAF_RIDGE)

    def step(side: Floats) -> Floats:
        return -side[..., 0, :] / (side[..., 1, :] + LEAF_RIDGE)

    is_allowed = np.minimum(yes[..., 2, :], no[..., 2, :]) >= MIN_LEAF_ROWS
    is_allowed &= signs * (step(no) - step(yes)) >= 0
    return np.where(is_allowed, worth(yes) + worth(no) - worth(total), 0)
