"""Fair-SMOTE: Chakraborty, Majumder and Menzies, "Bias in Machine Learning Software: Why? How?
What to Do?", 2021.
"""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

from benchmarks.paper.methods.base import Method
from benchmarks.paper.splits import History, Labelled, People
from falcc_db.metrics import Metric
from falcc_exporters.arrays import Floats, Indices, Mask

MUTATION = 0.8


def balance(rows: Labelled, random: np.random.Generator) -> tuple[Floats, Indices, Indices]:
    """Features, groups and outcomes, with each pair of group and outcome grown to one size."""
    cell_of = 2 * rows.people.groups + rows.outcomes
    cells, sizes = np.unique(cell_of, return_counts=True)
    features = [_grow(rows.people.features[cell_of == c], sizes.max(), random) for c in cells]
    groups, outcomes = np.divmod(np.repeat(cells, sizes.max()), 2)
    return np.concatenate(features), groups, outcomes


def _grow(points: Floats, size: int, random: np.random.Generator) -> Floats:
    """Each new point is an old one, moved along the difference of its two nearest neighbours."""
    if len(points) == size:
        return points
    search = NearestNeighbors(n_neighbors=min(3, len(points))).fit(points)
    nearest = search.kneighbors(points, return_distance=False)
    steps = points[nearest[:, -2:][:, 0]] - points[nearest[:, -1]]
    parents = random.integers(len(points), size=size - len(points))
    return np.concatenate([points, np.abs(points + MUTATION * steps)[parents]])


def passes_situation_test(model: Any, features: Floats, people: People) -> Mask:
    """Whether the model would decide the same whichever of the people's groups a row were in."""
    as_each_group = [
        model.predict(people.with_groups(features, group)) for group in range(people.group_count)
    ]
    return np.ptp(as_each_group, axis=0) == 0


class FairSmote(Method):
    def fit(self, history: History, metric: Metric) -> Self:
        training = history.training
        features, groups, outcomes = balance(training, np.random.default_rng(history.seed))
        inputs = training.people.with_groups(features, groups)
        self.model = LogisticRegression().fit(inputs, outcomes)
        kept = passes_situation_test(self.model, features, training.people)
        if len(np.unique(outcomes[kept])) == 2:
            self.model.fit(inputs[kept], outcomes[kept])
        return self

    def predict(self, people: People) -> Indices:
        return self.model.predict(people.inputs)
