"""Training rows, read as the model will read them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from falcc_db.model.groups import Groups
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.schema.reading import Rows
from falcc_exporters.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Sample:
    label: Label
    features: tuple[Column, ...]
    groups: Groups
    rows: Rows
    outcomes: Floats
    """1 for the label's second value, and 0 for its first."""
    group_of: Indices
    weights: Floats
    """How much each row counts in training: the user's weight times the headcount, with mean 1."""
    headcounts: Floats
    """How many rows of the whole table each row stands for. It is 1 unless the table is sampled."""
    person_of: Indices
    """A number for each row, which the rows of one person share."""

    def __len__(self) -> int:
        return len(self.outcomes)

    @property
    def values(self) -> pd.DataFrame:
        return self.rows.values

    @property
    def group_count(self) -> int:
        """The assessed groups and the neutral one."""
        return self.groups.neutral + 1

    @property
    def is_weighted(self) -> bool:
        """Whether the user gave some rows more weight than others."""
        given = self.weights / self.headcounts
        return not np.allclose(given, given[0])

    def take(self, rows: Indices) -> Sample:
        return Sample(
            self.label,
            self.features,
            self.groups,
            self.rows.take(rows),
            self.outcomes[rows],
            self.group_of[rows],
            self.weights[rows] / self.weights[rows].mean(),
            self.headcounts[rows],
            self.person_of[rows],
        )

    def mean(self, values: Floats | Mask) -> float:
        return float(np.average(values, weights=self.weights))

    def _stratified_order(self, seed: int) -> Indices:
        shuffled = np.random.default_rng(seed).permutation(len(self))
        return np.lexsort((shuffled, self.group_of, self.outcomes))

    def split(self, share: float, seed: int) -> tuple[Sample, Sample]:
        """The rest, and `share` of the rows, each with its part of every group and outcome."""
        chosen = np.zeros(len(self), bool)
        steps = np.floor(np.arange(len(self) + 1) * share + 0.5)
        chosen[self._stratified_order(seed)] = np.diff(steps) > 0
        return self.take(np.flatnonzero(~chosen)), self.take(np.flatnonzero(chosen))

    def folds(self, count: int, seed: int) -> list[tuple[Indices, Indices]]:
        """Stratified pairs of rows to fit on and rows to predict."""
        fold_of = np.empty(len(self), np.intp)
        fold_of[self._stratified_order(seed)] = np.arange(len(self)) % count
        return [(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(count)]

    def draw(self, at_most: int, seed: int) -> Indices:
        """Rows that stand for the whole table without weights, for steps that need only some."""
        chances = self.weights * min(1 / self.weights.max(), at_most / self.weights.sum())
        drawn = np.flatnonzero(np.random.default_rng(seed).random(len(self)) < chances)
        return drawn if 10 * len(drawn) >= min(at_most, len(self)) else np.arange(len(self))
