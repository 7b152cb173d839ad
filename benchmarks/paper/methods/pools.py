"""The pools that the paper gives Decouple, FALCES and the starred forms (section 4.1.2)."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.paper.methods.base import METRICS, Decider, Pool, decider
from benchmarks.paper.methods.fair_smote import FairSmote
from benchmarks.paper.methods.fax import Fax
from benchmarks.paper.methods.libraries import Lfr
from benchmarks.paper.splits import History, Labelled, People
from falcc_exporters.arrays import Indices

QUADRATIC_SVM_ROWS = 5_000


def standard_pool(history: History) -> Pool:
    return _five_classifiers(history.training, history.seed)


def split_pool(history: History) -> Pool:
    """Split before training (SBT): each member holds a classifier for each group alone."""
    training = history.training
    by_group = [
        _five_classifiers(training.take(np.flatnonzero(training.people.groups == g)), history.seed)
        for g in range(training.people.group_count)
    ]
    return [partial(_by_own_group, deciders) for deciders in zip(*by_group, strict=True)]


def fair_pool(history: History) -> Pool:
    return [method.fit(history, METRICS[0]).predict for method in (Lfr(), FairSmote(), Fax())]


def _five_classifiers(rows: Labelled, seed: int) -> Pool:
    """With the settings of the FALCC authors' experiments."""
    svm = partial(LinearSVC, loss="hinge", random_state=seed)
    quadratic_svm = make_pipeline(PolynomialFeatures(2), StandardScaler(), svm(C=10))
    return [
        _fit(DecisionTreeClassifier(random_state=seed), rows),
        _fit(make_pipeline(StandardScaler(), svm(C=1)), rows),
        _fit(quadratic_svm, rows.draw(QUADRATIC_SVM_ROWS, seed)),
        _fit(LogisticRegression(), rows),
        # Their softmax regression with C=10, which on two classes is a logistic one with C=20.
        _fit(LogisticRegression(C=20), rows),
    ]


def _fit(classifier: Any, rows: Labelled) -> Decider:
    if len(np.unique(rows.outcomes)) == 1:
        classifier = DummyClassifier()
    return decider(classifier.fit(rows.people.inputs, rows.outcomes))


def _by_own_group(deciders: Pool, people: People) -> Indices:
    decisions = np.empty(len(people), np.intp)
    for group in np.unique(people.groups):
        rows = np.flatnonzero(people.groups == group)
        decisions[rows] = deciders[group](people.take(rows))
    return decisions
