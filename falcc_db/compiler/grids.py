"""Trees over the same few columns as one table, with a cell for each outcome of their splits.

An engine that interprets its expressions pays for every comparison. With a grid it finds each
column's range once, and reads the sum of all the trees from an array.
"""

import itertools
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from falcc_db.compiler.dialect import Constant, Dialect
from falcc_db.compiler.inputs import CodedInputs, values_by_code
from falcc_db.schema.columns import Column, Value
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import AtMost, Condition, Scorer, Tree, depth, splits

MOST_CELLS = 4096
MOST_SIDES = 6
"""PostgreSQL's limit on the dimensions of an array."""
COMPARISONS_PER_SIDE = 2
"""What finding a number's range costs, as measured in PostgreSQL."""


class GridDialect(Dialect):
    """The dialect of an engine that has arrays of several dimensions."""

    @abstractmethod
    def bucket(self, number: str, limits: Sequence[float]) -> str:
        """How many of the rising limits the number is above."""

    @abstractmethod
    def cell(
        self, cells: Sequence[Constant], shape: Sequence[int], positions: Sequence[str]
    ) -> str:
        """The cell at those positions, from 0. The last dimension of `cells` changes fastest."""


@dataclass(frozen=True)
class Side:
    """One dimension of a grid: the codes of a text, or a number's ranges and then its absence."""

    column: Column
    limits: tuple[float, ...]
    """For a number, the upper end of each range but the last."""

    @property
    def examples(self) -> list[Value]:
        """A value for each position."""
        if self.column.kind == "text":
            return values_by_code(self.column)
        return [*self.limits, math.inf, *[None] * self.column.has_missing]

    def position(self, inputs: CodedInputs, dialect: GridDialect) -> str:
        value = inputs.reference(self.column.name)
        if self.column.kind == "text":
            return value
        found = dialect.bucket(value, self.limits)
        return f"COALESCE({found}, {len(self.limits) + 1})" if self.column.has_missing else found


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
    def sums(self) -> Floats:
        """The sum of the trees in each cell."""
        rows = itertools.product(*(side.examples for side in self.sides))
        names = [side.column.name for side in self.sides]
        return Scorer(self.trees).score(pd.DataFrame(rows, columns=names))


def tabulate(
    trees: Sequence[Tree], columns: Sequence[Column]
) -> tuple[list[Grid], tuple[Tree, ...]]:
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
    return [grid for grid in grids if grid.pays], tuple(others)
