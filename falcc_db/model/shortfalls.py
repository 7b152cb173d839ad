"""How many points each column costs a person, against the people of a baseline.

A linear term costs its weight times the distance from those people's mean. In a tree, each split
on the person's path costs its column what the branch taken lowers their mean score by. Points are
whole numbers, so that every engine adds and ranks them exactly alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from falcc_db.model.baseline import Averages
from falcc_exporters.arrays import Indices
from falcc_exporters.scorer import Columns, Scorer, Split, Term, Tree, map_leaves

MOST_POINTS = 2**50
"""Where a term's points stop, which leaves room in 64 bits to rank them."""


@dataclass(frozen=True)
class Shortfalls:
    """The points of one scorer, with `favorable` as the good decision."""

    scorer: Scorer
    averages: Averages
    favorable: int

    @property
    def _sign(self) -> int:
        return -1 if self.favorable else 1

    def terms(self) -> dict[str, tuple[Term, ...]]:
        """By column, the terms whose sum is its points."""
        by_column: dict[str, tuple[Term, ...]] = {}
        for term, mean in zip(self.scorer.terms, self.averages.terms, strict=True):
            costed = replace(
                term, origin=mean, weight=self._sign * term.weight / self.averages.unit
            )
            by_column[term.column] = (*by_column.get(term.column, ()), costed)
        return by_column

    def by_leaf(self, number: int) -> dict[str, list[int]]:
        """By column, the points at each leaf of a tree, in the order of `number_leaves`."""
        means = iter(self.averages.splits[number])

        def paths(
            node: Tree, spent: dict[str, int], column: str, before: int
        ) -> Iterator[dict[str, int]]:
            now = next(means) if isinstance(node, Split) else round(node / self.averages.unit)
            if column:
                spent = spent | {column: spent.get(column, 0) + self._sign * (now - before)}
            if isinstance(node, Split):
                for branch in (node.yes, node.no):
                    yield from paths(branch, spent, node.condition.column, now)
            else:
                yield spent

        leaves = list(paths(self.scorer.trees[number], {}, "", 0))
        columns = dict.fromkeys(column for leaf in leaves for column in leaf)
        return {column: [leaf.get(column, 0) for leaf in leaves] for column in columns}

    def of(self, values: pd.DataFrame) -> dict[str, Indices]:
        """Each row's points, for each column that the scorer reads."""
        columns = Columns(values)
        points = {name: np.zeros(len(columns), np.intp) for name in self.scorer.columns}
        for name, terms in self.terms().items():
            unbounded = Scorer((), terms).score(columns)
            points[name] += np.floor(unbounded.clip(-MOST_POINTS, MOST_POINTS)).astype(np.intp)
        for number, tree in enumerate(self.scorer.trees):
            leaf_of = np.asarray(columns.leaves(number_leaves(tree)[0]), np.intp)
            for name, by_leaf in self.by_leaf(number).items():
                points[name] += np.array(by_leaf)[leaf_of]
        return points


def number_leaves(tree: Tree) -> tuple[Tree, list[float]]:
    """The tree with its leaves numbered from left to right, and what they held."""
    held: list[float] = []

    def number(leaf: float) -> float:
        held.append(leaf)
        return float(len(held) - 1)

    return map_leaves(tree, number), held
