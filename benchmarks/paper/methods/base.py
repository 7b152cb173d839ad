"""The interface that every method has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from benchmarks.paper.splits import History, People
from falcc_db.metrics import Metric
from falcc_exporters.arrays import Indices

METRICS: tuple[Metric, ...] = ("demographic_parity", "equalized_odds", "treatment_equality")
ACCURACY_WEIGHT = 0.5

Decider: TypeAlias = Callable[[People], Indices]
Pool: TypeAlias = Sequence[Decider]


class Method(ABC):
    aims: ClassVar[tuple[Metric, ...]] = METRICS[:1]
    """The metrics that it can be fitted for. A method that ignores the metric has only one."""

    @abstractmethod
    def fit(self, history: History, metric: Metric) -> Self: ...

    @abstractmethod
    def predict(self, people: People) -> Indices:
        """1 for the good decision, and 0 for the other."""

    def aim_for(self, metric: Metric) -> Metric:
        """Equalized odds, which also compares errors, stands in for treatment equality."""
        return metric if metric in self.aims else self.aims[-1]


def decider(classifier: Any) -> Decider:
    """A fitted scikit-learn classifier as a member of a pool."""
    return lambda people: classifier.predict(people.inputs).astype(np.intp)


def answers(pool: Pool, people: People) -> Indices:
    """The decisions by row and member."""
    return np.column_stack([decide(people) for decide in pool])
