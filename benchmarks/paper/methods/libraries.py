"""The methods that a package provides. Each imports its own, so that the others run without it."""

from typing import Any, Self

import numpy as np
import pandas as pd

from benchmarks.paper.methods.base import METRICS, Method
from benchmarks.paper.splits import History, People
from falcc_db.metrics import Metric
from falcc_db.training.pools.adafair import AdaFairClassifier
from falcc_exporters.arrays import Floats, Indices

LFR_ROWS = 5_000
"""AIF360 estimates slopes from 5,000 evaluations of the loss, each over every row."""
OXONFAIR_GAP = 0.02


def _booster() -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=40, learning_rate=0.2, max_depth=4, n_jobs=1, verbose=-1)


class Constant(Method):
    def fit(self, history: History, metric: Metric) -> Self:
        self.commoner = round(history.everyone.outcomes.mean())
        return self

    def predict(self, people: People) -> Indices:
        return np.full(len(people), self.commoner)


class Boosting(Method):
    def __init__(self, *, blind: bool = False) -> None:
        self.blind = blind

    def fit(self, history: History, metric: Metric) -> Self:
        self.model = _booster().fit(self._read(history.everyone.people), history.everyone.outcomes)
        return self

    def predict(self, people: People) -> Indices:
        return self.model.predict(self._read(people))

    def _read(self, people: People) -> Floats:
        return people.features if self.blind else people.inputs


class AdaFair(Method):
    aims = METRICS[:2]

    def fit(self, history: History, metric: Metric) -> Self:
        people, outcomes = history.everyone.people, history.everyone.outcomes
        self.model = AdaFairClassifier(metric=metric, favorable=1, random_state=history.seed)
        self.model.fit(people.features, outcomes, sensitive_features=people.groups)
        return self

    def predict(self, people: People) -> Indices:
        return self.model.predict(people.features)


class FairlearnThresholds(Method):
    aims = METRICS[:2]

    def fit(self, history: History, metric: Metric) -> Self:
        from fairlearn.postprocessing import ThresholdOptimizer

        people, self.seed = history.everyone.people, history.seed
        self.model = ThresholdOptimizer(
            estimator=_booster(), constraints=metric, predict_method="predict_proba"
        )
        self.model.fit(people.inputs, history.everyone.outcomes, sensitive_features=people.groups)
        return self

    def predict(self, people: People) -> Indices:
        return self.model.predict(
            people.inputs, sensitive_features=people.groups, random_state=self.seed
        )


class FairlearnReduction(Method):
    aims = METRICS[:2]

    def fit(self, history: History, metric: Metric) -> Self:
        from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient

        people, self.seed = history.everyone.people, history.seed
        constraint = DemographicParity if metric == "demographic_parity" else EqualizedOdds
        self.model = ExponentiatedGradient(_booster(), constraint())
        self.model.fit(people.features, history.everyone.outcomes, sensitive_features=people.groups)
        return self

    def predict(self, people: People) -> Indices:
        return self.model.predict(people.features, random_state=self.seed).astype(np.intp)


class OxonFair(Method):
    """The most accurate thresholds by group that keep the gap on the validation rows small."""

    aims = METRICS

    def fit(self, history: History, metric: Metric) -> Self:
        from oxonfair import DataDict, FairPredictor, group_metrics

        gaps = {
            "demographic_parity": group_metrics.demographic_parity,
            "equalized_odds": group_metrics.equalized_odds,
            # OxonFair's own treatment equality compares unbounded ratios, and not Table 3's shares.
            "treatment_equality": group_metrics.GroupMetric(
                lambda tp, fp, fn, tn: fp / np.maximum(fp + fn, 1), "Share of false positives"
            ).diff,
        }
        training, validation = history.training, history.validation
        booster = _booster().fit(training.people.inputs, training.outcomes)
        assessed = DataDict(validation.outcomes, validation.people.inputs, validation.people.groups)
        self.model = FairPredictor(booster, assessed)
        self.model.fit(group_metrics.accuracy, gaps[metric], OXONFAIR_GAP)
        return self

    def predict(self, people: People) -> Indices:
        # OxonFair insists on the key "target" here, and never reads it.
        return self.model.predict({"data": people.inputs, "groups": people.groups, "target": None})


class Lfr(Method):
    """AIF360's LFR at its defaults. It knows two groups: here the best-off one, and the rest."""

    def fit(self, history: History, metric: Metric) -> Self:
        self.model, self.favoured = history.shared(_fit_lfr)
        return self

    def predict(self, people: People) -> Indices:
        unlabelled = _as_dataset(people, np.zeros(len(people), np.intp), self.favoured)
        return self.model.transform(unlabelled).labels.ravel().astype(np.intp)


def _fit_lfr(history: History) -> tuple[Any, int]:
    from aif360.algorithms.preprocessing import LFR

    favoured = int(history.training.good_rates().argmax())
    rows = history.training.draw(LFR_ROWS, history.seed)
    model = LFR([{"favoured": 0}], [{"favoured": 1}], seed=history.seed)
    return model.fit(_as_dataset(rows.people, rows.outcomes, favoured)), favoured


def _as_dataset(people: People, outcomes: Indices, favoured: int) -> Any:
    from aif360.datasets import BinaryLabelDataset

    table = pd.DataFrame(people.features).assign(favoured=people.groups == favoured, good=outcomes)
    return BinaryLabelDataset(
        df=table, label_names=["good"], protected_attribute_names=["favoured"]
    )
