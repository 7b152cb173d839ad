"""A fitted model as plain values: a sum of trees and linear terms over named columns.

A scorer reads a data frame whose columns are float64 or text, where a missing value is NaN or
None. Its arithmetic is spelled out so that an SQL engine can repeat it bit for bit.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from falcc_exporters.arrays import Floats, Indices, Mask

T = TypeVar("T")
Array: TypeAlias = Floats | pd.Categorical

_EVERY = slice(None)
_FEW_SPLITS = 7
"""Up to this many, it is quicker to put every test to every row than to part the rows."""


@dataclass(frozen=True)
class AtMost:
    """The test `column <= limit`, in 64 bits. A missing value gets the answer `missing`."""

    column: str
    limit: float
    missing: bool = False


@dataclass(frozen=True)
class OneOf:
    """The test `column IN values`. A missing value gets the answer `missing`."""

    column: str
    values: tuple[str, ...] | tuple[float, ...]
    missing: bool = False


Condition: TypeAlias = AtMost | OneOf


def passes(condition: Condition, value: Any) -> bool:
    if value is None:
        return condition.missing
    return value <= condition.limit if isinstance(condition, AtMost) else value in condition.values


@dataclass(frozen=True)
class Split:
    condition: Condition
    yes: Split | float
    no: Split | float


Tree: TypeAlias = Split | float


@dataclass(frozen=True)
class Term:
    """A term adds `(column - origin) * weight`, and reads a missing value as `fill`."""

    column: str
    weight: float
    origin: float = 0.0
    fill: float = 0.0

    def values(self, numbers: Floats) -> Floats:
        return (np.where(np.isnan(numbers), self.fill, numbers) - self.origin) * self.weight


@dataclass(frozen=True)
class Scorer:
    """A score that is above zero where the exported estimator answers with its second class.

    Build one with `Scorer.of`, which makes the sum over the trees exact.
    """

    trees: tuple[Tree, ...]
    terms: tuple[Term, ...] = ()

    @classmethod
    def of(cls, trees: Sequence[Tree], terms: Sequence[Term] = ()) -> Scorer:
        """Round the leaves to the last bit of the largest possible sum. An intercept is a leaf.

        No addition of such leaves rounds, so trees can be merged and reordered without changing
        a score. The rounding is no larger than what one floating-point addition would lose.
        """
        step = 2.0 ** (math.frexp(largest_sum(trees))[1] - 52)
        on_grid = (map_leaves(tree, lambda leaf: round(leaf / step) * step) for tree in trees)
        return cls(tuple(on_grid), tuple(terms))

    @property
    def columns(self) -> set[str]:
        tested = {split.condition.column for tree in self.trees for split in splits(tree)}
        return tested | {term.column for term in self.terms}

    @property
    def sums_exactly(self) -> bool:
        step = 2.0 ** (math.frexp(largest_sum(self.trees))[1] - 53)
        return all((leaf / step).is_integer() for tree in self.trees for leaf in leaves(tree))

    def negated(self) -> Scorer:
        trees = tuple(map_leaves(tree, operator.neg) for tree in self.trees)
        return Scorer(trees, tuple(replace(term, weight=-term.weight) for term in self.terms))

    def score(self, rows: pd.DataFrame | Columns) -> Floats:
        columns = Columns.of(rows)
        total: Floats | float = 0.0
        for tree in self.trees:
            total += columns.leaves(tree)
        if self.terms:
            total += pairwise([term.values(columns.numbers(term.column)) for term in self.terms])
        return np.full(len(columns), total)


class Columns:
    """Rows as one array for each column, which spares every test the overhead of a data frame."""

    def __init__(self, given: pd.DataFrame | dict[str, Array], size: int = 0) -> None:
        """`size` is the number of rows in a dictionary, which may have no column to tell it."""
        self._given = given
        self._firsts: dict[str, Any] = {}
        self._arrays: dict[str, Array] = given if isinstance(given, dict) else {}
        self._size = size if isinstance(given, dict) else len(given)

    @classmethod
    def of(cls, rows: pd.DataFrame | Columns) -> Columns:
        return rows if isinstance(rows, Columns) else cls(rows)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            given = self.frame[name]
            is_number = given.dtype.kind in "biuf"
            self._arrays[name] = self.numbers(name) if is_number else pd.Categorical(given)
        return self._arrays[name]

    def numbers(self, name: str) -> Floats:
        found = self._arrays.get(name)
        if not isinstance(found, np.ndarray):
            found = self._arrays[name] = self.frame[name].to_numpy(float, na_value=np.nan)
        return found

    @property
    def frame(self) -> pd.DataFrame:
        if isinstance(self._given, dict):
            self._given = pd.DataFrame(self._given, pd.RangeIndex(len(self)), copy=False)
        return self._given

    def holds(self, condition: Condition, rows: Indices | slice = _EVERY) -> Mask:
        if isinstance(condition, AtMost):
            numbers = self.numbers(condition.column)[rows]
            return ~(numbers > condition.limit) if condition.missing else numbers <= condition.limit
        values = self[condition.column]
        if isinstance(values, np.ndarray):
            numbers = values[rows]
            holds = np.isnan(numbers) if condition.missing else np.zeros(len(numbers), bool)
            return reduce(operator.or_, (numbers == each for each in condition.values), holds)
        names = values.categories
        answers = np.zeros(len(names) + 1, bool)
        for each in filter(names.__contains__, condition.values):
            answers[names.get_loc(each)] = True
        answers[-1] = condition.missing  # A missing value has the code -1.
        return answers.take(values.codes[rows])

    def leaves(self, tree: Tree, rows: Indices | slice = _EVERY) -> Floats | float:
        """The leaf that each of the rows reaches, or the one that they all reach."""
        while self._size == 1 and isinstance(tree, Split):
            passed = passes(tree.condition, self._first(tree.condition.column))
            tree = tree.yes if passed else tree.no
        if not isinstance(tree, Split):
            return tree
        holds = self.holds(tree.condition, rows)
        if (passing := np.count_nonzero(holds)) in (0, len(holds)):
            return self.leaves(tree.yes if passing else tree.no, rows)
        if next(islice(splits(tree), _FEW_SPLITS, None), None) is None:
            # Multiplying is exact here, and quicker than choosing, which the processor must guess.
            return holds * self.leaves(tree.yes, rows) + ~holds * self.leaves(tree.no, rows)
        found = np.empty(len(holds))
        for branch, side in ((tree.yes, holds.nonzero()[0]), (tree.no, (~holds).nonzero()[0])):
            found[side] = self.leaves(branch, side if isinstance(rows, slice) else rows[side])
        return found

    def _first(self, name: str) -> Any:
        if name not in self._firsts:
            value = self[name][0]
            self._firsts[name] = None if pd.isna(value) else value
        return self._firsts[name]


def pairwise(values: Sequence[T], add: Callable[[T, T], T] = operator.add) -> T:
    """Sum by halves. Python and SQL share this order, and it keeps SQL expressions shallow."""
    if len(values) == 1:
        return values[0]
    middle = len(values) // 2
    return add(pairwise(values[:middle], add), pairwise(values[middle:], add))


def splits(tree: Tree) -> Iterator[Split]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, Split):
            yield node
            pending += [node.no, node.yes]


def leaves(tree: Tree) -> list[float]:
    nodes = [tree, *(child for split in splits(tree) for child in (split.yes, split.no))]
    return [node for node in nodes if not isinstance(node, Split)]


def depth(tree: Tree) -> int:
    return 1 + max(depth(tree.yes), depth(tree.no)) if isinstance(tree, Split) else 0


def largest_sum(trees: Sequence[Tree]) -> float:
    return sum(max(map(abs, leaves(tree))) for tree in trees)


def map_leaves(tree: Tree, change: Callable[[float], Tree]) -> Tree:
    if not isinstance(tree, Split):
        return change(tree)
    return replace(tree, yes=map_leaves(tree.yes, change), no=map_leaves(tree.no, change))
