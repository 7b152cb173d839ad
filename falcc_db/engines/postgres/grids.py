"""Trees over the same few columns as one table, with a cell for each outcome of their splits.

An engine that interprets its expressions pays for every comparison. With a grid it finds each
column's range once, and reads the sum of all the trees from an array.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from falcc_db.schema.columns import Column, Value
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import AtMost, Condition, Scorer, Tree, depth, splits

MOST_CELLS = 4096
MOST_SIDES = 6
"""PostgreSQL's limit on the dimensions of an array."""
COMPARISONS_PER_SIDE = 2
"""What finding a number's range costs, as measured in PostgreSQL."""


@dataclass(frozen=True)
class Side:
    """One dimension of a grid. If the column may be missing, the last position stands for that."""

    column: Column
    limits: tuple[float, ...]
    """For a number, the upper end of each range but the last."""

    @property
    def examples(self) -> list[Value]:
        """A value for each position."""
        given = self.column.categories if self.column.kind == "text" else (*self.limits, np.inf)
        return [*given, *[None] * self.column.has_missing]


@dataclass(frozen=True)
class Grid:
    trees: tuple[Tree, ...]
    columns: Mapping[str, Column]

    @cached_property
    def _conditions(self) -> list[Condition]:
        return [split.condition for tree in self.trees for split in splits(tree)]

    @cached_property
    def sides(self) -> list[Side]:
        limits: dict[str, set[float]] = {each.column: set() for each in self._conditions}
        for condition in self._conditions:
            if isinstance(condition, AtMost):
                limits[condition.column].add(condition.limit)
        return [Side(self.columns[name], tuple(sorted(each))) for name, each in limits.items()]

    @property
    def shape(self) -> list[int]:
        return [len(side.examples) for side in self.sides]

    @property
    def fits(self) -> bool:
        """Whether the grid is small enough, and no split treats a number as a category."""
        has_ranges = all(
            isinstance(condition, AtMost) or self.columns[condition.column].kind == "text"
            for condition in self._conditions
        )
        is_small = len(self.sides) <= MOST_SIDES and 0 < math.prod(self.shape) <= MOST_CELLS
        return has_ranges and is_small

    @property
    def pays(self) -> bool:
        """Whether the grid is faster than its trees. With text it always is, since finding a text's
        position also shows that it is spelled as in training."""
        if any(side.column.kind == "text" for side in self.sides):
            return True
        return sum(map(depth, self.trees)) > COMPARISONS_PER_SIDE * len(self.sides)

    @property
    def cells(self) -> Floats:
        """The sums of the trees, with the last side changing fastest."""
        rows = itertools.product(*(side.examples for side in self.sides))
        examples = pd.DataFrame(rows, columns=[side.column.name for side in self.sides])
        return Scorer(self.trees).score(examples)


def tabulate(trees: Sequence[Tree], columns: Sequence[Column]) -> tuple[list[Grid], list[Tree]]:
    """Some grids, and the trees that are better left as they are."""
    by_name = {column.name: column for column in columns}
    grids: list[Grid] = []
    others: list[Tree] = []
    for alone in sorted((Grid((tree,), by_name) for tree in trees), key=lambda g: -len(g.sides)):
        joined = [Grid(grid.trees + alone.trees, by_name) for grid in grids]
        added = {
            n: len(grid.sides) - len(grids[n].sides) for n, grid in enumerate(joined) if grid.fits
        }
        best = min(added, key=added.__getitem__, default=None)
        if best is not None and added[best] < max(len(alone.sides), 1):
            grids[best] = joined[best]
        elif alone.sides and alone.fits:
            grids.append(alone)
        else:
            others += alone.trees
    others += [tree for grid in grids if not grid.pays for tree in grid.trees]
    return [grid for grid in grids if grid.pays], others
