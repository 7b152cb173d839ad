"""The peers that choose a combination of models, one for each group.

Decouple: Dwork, Immorlica, Kalai and Leiserson, "Decoupled Classifiers for Group-Fair and Efficient
Machine Learning", 2018. FALCES: Lässig, Oppold and Herschel, "Metrics and Algorithms for Locally
Fair and Accurate Classifications using Ensembles", 2022.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.paper.methods.base import ACCURACY_WEIGHT, METRICS, Method, Pool, answers
from benchmarks.paper.splits import History, Labelled, People
from falcc_db import metrics
from falcc_db.metrics import Metric
from falcc_db.training.selection.combinations import combination_losses, shortlist
from falcc_db.training.selection.goal import Goal
from falcc_exporters.arrays import Floats, Indices

NEIGHBOURS_PER_GROUP = 15
PREFILTERED = 20
COMBINATIONS_AT_ONCE, PEOPLE_AT_ONCE = 256, 128


def _confusions(pool: Pool, rows: Labelled) -> list[Floats]:
    """For each group, which of TP, FP, FN and TN each member gives each row: (rows, members, 4)."""
    kinds = 2 * (1 - answers(pool, rows.people)) + (1 - rows.outcomes[:, None])
    return [np.eye(4)[kinds[rows.people.groups == g]] for g in range(rows.people.group_count)]


def _best_overall(confusions: list[Floats], metric: Metric, count: int) -> Indices:
    counts = np.array([group.sum(axis=0) for group in confusions])
    goal = Goal(metric, ACCURACY_WEIGHT)
    combinations = np.unique(shortlist(counts, goal), axis=0)
    losses, _ = combination_losses(counts, combinations, goal)
    return combinations[np.argsort(losses, kind="stable")[:count]]


class Decouple(Method):
    """One combination for everyone: the best on all validation rows."""

    aims = METRICS

    def __init__(self, build_pool: Callable[[History], Pool]) -> None:
        self.build_pool = build_pool

    def fit(self, history: History, metric: Metric) -> Self:
        self.pool = history.shared(self.build_pool)
        (self.combination,) = _best_overall(_confusions(self.pool, history.validation), metric, 1)
        return self

    def predict(self, people: People) -> Indices:
        return answers(self.pool, people)[np.arange(len(people)), self.combination[people.groups]]


class Falces(Method):
    """For each person, the best combination on their nearest validation rows of every group.

    With `prefilter`, the variant PFA, only the combinations that are best overall are tried.
    """

    aims = METRICS

    def __init__(self, build_pool: Callable[[History], Pool], *, prefilter: bool = False) -> None:
        self.build_pool, self.prefilter = build_pool, prefilter

    def fit(self, history: History, metric: Metric) -> Self:
        self.pool, self.metric = history.shared(self.build_pool), metric
        validation = history.validation
        self.confusions = _confusions(self.pool, validation)
        self.kept = _best_overall(self.confusions, metric, PREFILTERED) if self.prefilter else None
        self.searches = [
            NearestNeighbors(n_neighbors=min(NEIGHBOURS_PER_GROUP, len(confusions))).fit(
                validation.people.features[validation.people.groups == group]
            )
            for group, confusions in enumerate(self.confusions)
        ]
        return self

    def predict(self, people: People) -> Indices:
        around = [
            confusions[search.kneighbors(people.features, return_distance=False)].sum(axis=1)
            for confusions, search in zip(self.confusions, self.searches, strict=True)
        ]
        batches = np.array_split(np.stack(around, axis=1), 1 + len(people) // PEOPLE_AT_ONCE)
        combinations = np.concatenate([self._best_for(counts) for counts in batches])
        rows = np.arange(len(people))
        return answers(self.pool, people)[rows, combinations[rows, people.groups]]

    def _best_for(self, counts: Floats) -> Indices:
        """Each person's combination. Counts are (people, groups, members, 4)."""
        people, groups = counts.shape[:2]
        best, lowest = np.zeros((people, groups), np.intp), np.full(people, np.inf)
        for combinations in self._candidates(groups):
            chosen = counts[:, np.arange(groups), combinations]
            losses = metrics.loss(chosen, self.metric, ACCURACY_WEIGHT)
            better = losses.min(axis=1) < lowest
            best[better] = combinations[losses[better].argmin(axis=1)]
            lowest[better] = losses[better].min(axis=1)
        return best

    def _candidates(self, groups: int) -> Iterator[Indices]:
        """In batches, since many groups have more combinations than fit in memory."""
        if self.kept is not None:
            yield self.kept
            return
        every = itertools.product(range(len(self.pool)), repeat=groups)
        while batch := list(itertools.islice(every, COMBINATIONS_AT_ONCE)):
            yield np.array(batch)
