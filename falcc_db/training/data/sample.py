"""A sample holds the training rows, read as the model will read them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from falcc_db.model.groups import Groups
from falcc_db.profile.people import count_people, first_rows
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
    """This is 1 for the label's second value, 0 for its first, and NaN where it is not known."""
    group_of: Indices
    weights: Floats
    """Each row counts by the user's weight times its headcount, scaled to a mean of 1."""
    headcounts: Floats
    """Each row stands for this many rows of the whole table, which is 1 unless that is sampled."""
    person_of: Indices
    """Each row has a number, which the rows of one person share."""
    person: str | None = None
    """This is the column that surely tells people apart, in other tables too."""
    pool_only: tuple[str, ...] = ()
    """A distilled model's teachers read these features, which the defaults would leave out."""
    not_blind: tuple[str, ...] = ()
    """A blind model would leave these features out."""

    def __len__(self) -> int:
        return len(self.outcomes)

    @property
    def values(self) -> pd.DataFrame:
        return self.rows.values

    @property
    def size(self) -> int:
        """This is the number of values in the ordinary columns."""
        return len(self) * len(self.features)

    @property
    def group_count(self) -> int:
        """Count the assessed groups and the neutral one."""
        return self.groups.neutral + 1

    @property
    def is_weighted(self) -> bool:
        """Tell whether the user gave some rows more weight than others."""
        given = self.weights / self.headcounts
        return not np.allclose(given, given[0])

    @property
    def has_outcome(self) -> Mask:
        return ~np.isnan(self.outcomes)

    @property
    def labelled(self) -> Sample:
        """Only these rows can fit a score or tell its accuracy. Rates count everyone."""
        return self if self.has_outcome.all() else self.take(np.flatnonzero(self.has_outcome))

    @property
    def outcome_rate(self) -> float:
        return self.labelled.mean(self.outcomes[self.has_outcome])

    def outcomes_or(self, expected: Floats | float) -> Floats:
        return np.where(self.has_outcome, self.outcomes, expected)

    def take(self, rows: Indices) -> Sample:
        is_everyone = np.array_equal(rows, np.arange(len(self)))
        return replace(
            self,
            rows=self.rows if is_everyone else self.rows.take(rows),
            outcomes=self.outcomes[rows],
            group_of=self.group_of[rows],
            weights=self.weights[rows] / self.weights[rows].mean(),
            headcounts=self.headcounts[rows],
            person_of=self.person_of[rows],
        )

    def mean(self, values: Floats | Mask) -> float:
        return float((self.weights * values).sum() / self.weights.sum())

    def quantile(self, values: Floats, share: float) -> float:
        share = np.clip(share, 0, 1)
        return float(np.quantile(values, share, weights=self.weights, method="inverted_cdf"))

    def people_in(self, bins: Indices | Mask, count: int) -> Indices:
        """Count the different people who have a row in each of `count` bins."""
        return count_people(self.person_of, bins, count)

    def people_among(self, rows: Mask) -> int:
        return int(self.people_in(rows, 2)[1])

    @property
    def group_sizes(self) -> Indices:
        """Count the people of each group, ending with the neutral one."""
        return self.people_in(self.group_of, self.group_count)

    def rates_by_group(self, values: Floats | Mask, weights: Floats) -> Floats:
        """Give the weighted mean in each assessed group."""
        sums, sizes = (
            np.bincount(self.group_of, each, self.group_count)[:-1]
            for each in (weights * values, weights)
        )
        return sums / np.maximum(sizes, 1e-12)

    def one_row_each(self, rows: Indices) -> Indices:
        """Give the first of these rows for each person among them."""
        return rows[first_rows(self.person_of[rows])]

    def _stratified_ranks(self, seed: int) -> Indices:
        """Give each row's rank when the people are lined up by outcome, group and chance."""
        person_of = pd.factorize(self.person_of)[0]
        outcomes = np.bincount(person_of, self.outcomes_or(-1)) / np.bincount(person_of)
        shuffled = np.random.default_rng(seed).permutation(len(outcomes))
        order = np.lexsort((shuffled, self.group_of[first_rows(person_of)], outcomes))
        return np.argsort(order)[person_of]

    def split(self, share: float, seed: int) -> tuple[Sample, Sample]:
        """Give the rest and `share` of the people, each with its part of every group and label."""
        ranks = self._stratified_ranks(seed)
        chosen = np.floor((ranks + 1) * share + 0.5) > np.floor(ranks * share + 0.5)
        return self.take(np.flatnonzero(~chosen)), self.take(np.flatnonzero(chosen))

    def folds(self, count: int, seed: int) -> list[tuple[Indices, Indices]]:
        """Give stratified pairs of rows to fit on and rows to predict. No person is in both."""
        fold_of = self._stratified_ranks(seed) % count
        return [(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(count)]

    def draw(self, at_most: int, seed: int) -> Indices:
        """Draw some rows that stand for the whole table without any weights."""
        chances = self.weights * min(1 / self.weights.max(), at_most / self.weights.sum())
        drawn = np.flatnonzero(np.random.default_rng(seed).random(len(self)) < chances)
        return drawn if 10 * len(drawn) >= min(at_most, len(self)) else np.arange(len(self))
