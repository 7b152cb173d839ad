"""Trees over the same few columns as one table, with a cell for each outcome of their splits.

An engine that interprets its expressions pays for every comparison. With a grid it finds each
column's range once, and reads the sum of all the trees from an array.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.dialect import add_up
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.passes import SMALL_SCORER, count_splits
from falcc_db.compiler.reading import Reading
from falcc_db.compiler.trees import ScorerWriter
from falcc_db.compiler.values import Read
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.schema.columns import Column, Value
from falcc_exporters.scorer import AtMost, Condition, Scorer, Tree, depth, splits

MOST_CELLS = 4096
MOST_SIDES = 6
"""PostgreSQL's limit on the dimensions of an array."""
COMPARISONS_PER_SIDE = 2
"""What finding a number's range costs, as measured in PostgreSQL."""


@dataclass(frozen=True)
class Side:
    """One dimension of a grid: the codes of a text, or a number's ranges and then its absence."""

    column: Column
    limits: tuple[float, ...]
    """For a number, the upper end of each range but the last."""

    @property
    def examples(self) -> list[Value]:
        """A value for each position."""
        column = self.column
        if column.kind == "text":
            return [*column.categories, column.other, None if column.has_missing else column.other]
        return [*self.limits, np.inf, *[None] * column.has_missing]

    def position(self, inputs: Inputs) -> str:
        value = inputs.trusted(self.column).sql
        if self.column.kind == "text":
            return value
        found = f"width_bucket({value}, {lower_bounds(self.limits)})"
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

    def cell(self, inputs: Inputs, writer: ScorerWriter) -> str:
        """SQL for the sum of the trees."""
        rows = itertools.product(*(side.examples for side in self.sides))
        examples = pd.DataFrame(rows, columns=[side.column.name for side in self.sides])
        sums = [writer.leaf(cell) for cell in Scorer(self.trees).score(examples)]
        cells = DIALECT.array(sums, first=0, shape=self.shape)
        return f"({cells})" + "".join(f"[{side.position(inputs)}]" for side in self.sides)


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


def by_grids(reading: Reading) -> Decision:
    """The decision, with the trees of a small model summed through grids."""
    model = reading.model

    def score(scorer: Scorer, read: Read) -> str:
        return score_by_grids(scorer, model.columns, reading.inputs(read))

    small = model.scorers if count_splits(model) <= SMALL_SCORER else ()
    return Decision(reading, [partial(score, scorer) for scorer in small])


def score_by_grids(scorer: Scorer, columns: Sequence[Column], inputs: Inputs) -> str:
    """The score of a row whose texts `inputs` gives as codes."""
    (grids, trees), writer = tabulate(scorer.trees, columns), ScorerWriter(scorer, DIALECT)
    read = Scorer(tuple(trees), scorer.terms).columns
    operands = {column.name: inputs.trusted(column) for column in columns if column.name in read}
    addends = [grid.cell(inputs, writer) for grid in grids]
    addends += [writer.trees(trees, operands)] if trees else []
    parts = [add_up(addends)] if addends else []
    parts += [writer.terms(scorer.terms, operands)] if scorer.terms else []
    return add_up(parts or ["0"])


def lower_bounds(limits: Sequence[float]) -> str:
    """Our ranges include their upper ends, and those of width_bucket their lower ones."""
    return DIALECT.array([math.nextafter(limit, math.inf) for limit in limits])
