"""FairBoost: Bhaskaruni, Hu and Lan, "Improving Prediction Fairness via Model Ensemble", 2019.

It is AdaBoost with unfair treatment in the place of error. The settings are the FALCC authors'.
"""

from typing import Self

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier

from benchmarks.paper.methods.base import Method
from benchmarks.paper.splits import History, People
from falcc_db.metrics import Metric, divide
from falcc_exporters.arrays import Indices, Mask

NEIGHBOURS = 30
ROUNDS = 6
TOLERATED_GAP = 0.1
MARGIN = 1e-6


def treated_unfairly(decisions: Indices, is_favoured: Mask, neighbourhoods: Indices) -> Mask:
    """Whether, around each row, the favoured group gets clearly more good decisions."""
    favoured, others = (
        divide((decisions * side)[neighbourhoods].sum(axis=1), side[neighbourhoods].sum(axis=1))
        for side in (is_favoured, ~is_favoured)
    )
    return favoured - others > TOLERATED_GAP


class FairBoost(Method):
    def fit(self, history: History, metric: Metric) -> Self:
        training = history.training
        people, inputs = training.people, training.people.inputs
        is_favoured = people.groups == training.good_rates().argmax()
        search = NearestNeighbors(n_neighbors=NEIGHBOURS + 1).fit(people.features)
        neighbourhoods = search.kneighbors(people.features, return_distance=False)
        self.weights = np.ones(len(people))
        self.trees, self.votes = [], []
        for number in range(ROUNDS):
            tree = DecisionTreeClassifier(random_state=history.seed * ROUNDS + number)
            tree.fit(inputs, training.outcomes, self.weights)
            unfair = treated_unfairly(tree.predict(inputs), is_favoured, neighbourhoods)
            # Outside these bounds the vote would be infinite, or count against the tree's answer.
            share = np.clip(np.average(unfair, weights=self.weights), MARGIN, 0.5 - MARGIN)
            self.weights[unfair] *= (1 - share) / share
            self.trees.append(tree)
            self.votes.append(np.log((1 - share) / share))
        return self

    def predict(self, people: People) -> Indices:
        decisions = [tree.predict(people.inputs) for tree in self.trees]
        return (np.average(decisions, axis=0, weights=self.votes) >= 0.5).astype(np.intp)
