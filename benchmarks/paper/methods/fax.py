"""FaX: Grabowicz, Perello and Mishra, "Marrying Fairness and Explainability in Supervised
Learning", 2022. This is their marginal interventional mixture, which the FALCC authors ran.
"""

from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.paper.methods.base import Method
from benchmarks.paper.splits import History, People
from falcc_db.metrics import Metric
from falcc_exporters.arrays import Floats, Indices


class Fax(Method):
    """Learn with the group, so that no proxy takes its part, and then average the group out."""

    def fit(self, history: History, metric: Metric) -> Self:
        training = history.training
        self.model = LogisticRegression().fit(training.people.inputs, training.outcomes)
        self.group_sizes = np.bincount(training.people.groups)
        return self

    def chances(self, people: People) -> Floats:
        as_each_group = [
            self.model.predict_proba(people.with_groups(people.features, group))[:, 1]
            for group in range(people.group_count)
        ]
        return np.average(as_each_group, axis=0, weights=self.group_sizes)

    def predict(self, people: People) -> Indices:
        return (self.chances(people) > 0.5).astype(np.intp)
