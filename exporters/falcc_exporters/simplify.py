"""Passes that make a scorer cheaper to run, and change none of its scores."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_exporters.scorer import AtMost, Scorer, Split, Tree, map_leaves, splits

_Range = tuple[float, float, bool]
"""The numbers above the first and up to the second, and whether the value may also be missing."""


def drop_dead_branches(scorer: Scorer) -> Scorer:
    """Remove splits whose sides are equal, or whose answer follows from the splits above."""
    return replace(scorer, trees=tuple(_without_dead(tree, {}) for tree in scorer.trees))


def _without_dead(tree: Tree, ranges: dict[str, _Range]) -> Tree:
    if not isinstance(tree, Split):
        return tree
    condition, if_yes, if_no = tree.condition, ranges, ranges
    if isinstance(condition, AtMost):
        low, high, missing = ranges.get(condition.column, (-math.inf, math.inf, True))
        yes = (low, min(high, condition.limit), missing and condition.missing)
        no = (max(low, condition.limit), high, missing and not condition.missing)
        for (low, high, missing), other_side in ((yes, tree.no), (no, tree.yes)):
            if low >= high and not missing:
                return _without_dead(other_side, ranges)
        if_yes, if_no = ranges | {condition.column: yes}, ranges | {condition.column: no}
    kept = Split(condition, _without_dead(tree.yes, if_yes), _without_dead(tree.no, if_no))
    return kept.yes if kept.yes == kept.no else kept


def merge_alike_trees(scorer: Scorer) -> Scorer:
    """Add up the leaves of trees that make the same splits. All constants become one."""
    by_shape: dict[Tree, Tree] = {}
    for tree in scorer.trees:
        shape = map_leaves(tree, lambda _: 0.0)
        by_shape[shape] = _added(by_shape[shape], tree) if shape in by_shape else tree
    return replace(scorer, trees=tuple(by_shape.values()))


def _added(first: Tree, second: Tree) -> Tree:
    if isinstance(first, Split) and isinstance(second, Split):
        return Split(first.condition, _added(first.yes, second.yes), _added(first.no, second.no))
    assert not isinstance(first, Split) and not isinstance(second, Split)  # noqa: PT018
    return first + second


def merge_by_column(scorer: Scorer) -> Scorer:
    """Replace all the trees that read only one number by one binary search on that number."""
    by_column, others = defaultdict(list), []
    for tree in scorer.trees:
        conditions = [split.condition for split in splits(tree)]
        columns = {condition.column for condition in conditions}
        if len(columns) == 1 and all(isinstance(condition, AtMost) for condition in conditions):
            by_column[columns.pop()].append(tree)
        else:
            others.append(tree)
    merged = [_merged(name, trees) if trees[1:] else trees[0] for name, trees in by_column.items()]
    return replace(scorer, trees=(*merged, *others))


def _merged(column: str, trees: Sequence[Tree]) -> Tree:
    conditions = (split.condition for tree in trees for split in splits(tree))
    limits = sorted({c.limit for c in conditions if isinstance(c, AtMost)})
    numbers = pd.DataFrame({column: [*limits, np.inf, np.nan]})
    *sums, for_missing = Scorer(tuple(trees)).score(numbers).tolist()
    # A missing value follows the path to a range with the same sum, or gets a branch of its own.
    home = sums.index(for_missing) if for_missing in sums else len(sums) - 1

    def search(first: int, last: int) -> Tree:
        if first < last:
            middle = (first + last) // 2
            condition = AtMost(column, limits[middle], missing=first <= home <= middle)
            return Split(condition, search(first, middle), search(middle + 1, last))
        if first == home and sums[home] != for_missing:
            return Split(AtMost(column, float(np.finfo(float).max)), sums[home], for_missing)
        return sums[first]

    return search(0, len(limits))
