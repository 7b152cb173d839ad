"""Accuracy and the three kinds of bias on the test rows (the paper's section 4.1.3), in percent."""

from functools import lru_cache

import numpy as np
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from benchmarks.paper.methods.ours import recipe_region_of
from benchmarks.paper.splits import split
from benchmarks.paper.tasks import Task
from falcc_db import metrics
from falcc_db.metrics import Metric
from falcc_exporters.arrays import Indices

NEUTRAL_REGION_COUNTS = (4, 16)
CONSISTENCY_NEIGHBOURS = 15
BIASES = ("global", "local", "neutral", "individual")
FIGURES = ("accuracy", *BIASES)


class Trial:
    """One split of a task, and the regions and neighbours that all methods are judged by.

    Local bias is measured twice. "local" uses the regions of FALCC's recipe, as the paper does,
    which favours the methods that select in them. "neutral" uses regions that no method has seen.
    """

    def __init__(self, task: Task, seed: int) -> None:
        self.history, self.test = split(task, seed)
        known, tested = self.history.everyone.people.features, self.test.people.features
        scaler = StandardScaler().fit(known)
        self.recipe_regions = recipe_region_of(self.history, self.test.people)
        self.neutral_regions = [
            KMeans(k, n_init=1, random_state=99 + k)
            .fit(scaler.transform(known))
            .predict(scaler.transform(tested))
            for k in NEUTRAL_REGION_COUNTS
        ]
        search = NearestNeighbors(n_neighbors=CONSISTENCY_NEIGHBOURS).fit(tested)
        self.neighbours = search.kneighbors(return_distance=False)

    def figures(self, decisions: Indices, metric: Metric) -> dict[str, float]:
        shares = {
            "accuracy": np.mean(decisions == self.test.outcomes),
            "global": self._bias(decisions, metric, np.zeros(len(decisions), np.intp)),
            "local": self._bias(decisions, metric, self.recipe_regions),
            "neutral": np.mean([self._bias(decisions, metric, r) for r in self.neutral_regions]),
            "individual": np.abs(decisions - decisions[self.neighbours].mean(axis=1)).mean(),
        }
        return {name: 100 * float(share) for name, share in shares.items()}

    def _bias(self, decisions: Indices, metric: Metric, regions: Indices) -> float:
        people = self.test.people
        shape = (int(regions.max()) + 1, people.group_count)
        counts = metrics.tally(
            decisions.astype(float),
            self.test.outcomes.astype(float),
            regions * people.group_count + people.groups,
            shape[0] * shape[1],
        )
        return metrics.local_bias(counts.reshape(*shape, 4), metric)


@lru_cache(maxsize=1)
def trial_of(task: Task, seed: int) -> Trial:
    """Jobs come split by split, so the latest one is all that is worth keeping."""
    return Trial(task, seed)
