"""AdaFair is boosting that also weights the mistakes made on the group treated worst so far.

Iosifidis and Ntoutsi, "AdaFair: Cumulative Fairness Adaptive Boosting".
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from falcc_db.errors import DataError, OptionError
from falcc_db.training.data.frames import row_weights
from falcc_exporters.arrays import Floats, Indices, Mask
from falcc_exporters.features import Feature
from falcc_exporters.readers.sklearn_trees import read_vote
from falcc_exporters.registry import register
from falcc_exporters.scorer import Scorer

METRICS = ("equalized_odds", "equal_opportunity", "demographic_parity")
# Votes are multiples of this, so that their sum is exact and the same in any order.
VOTE_STEP = 2.0**-32


@dataclass(frozen=True)
class _Labelled:
    """This measures fairness on some labelled rows. True is the favourable label."""

    X: Any
    truth: Mask
    groups: Indices
    weights: Floats
    metric: str
    min_group_size: int

    def where(self, chosen: Mask) -> "_Labelled":
        columns = ("X", "truth", "groups", "weights")
        return replace(self, **{name: getattr(self, name)[chosen] for name in columns})

    def lags(self, answers: Mask) -> Iterator[tuple[Mask, Floats]]:
        """For each rate in the metric, yield the rows that it affects and each group's lag."""
        if self.metric == "demographic_parity":
            yield self.truth, self._lag(~answers, among=np.ones_like(self.truth))
        else:
            yield self.truth, self._lag(~answers, among=self.truth)
        if self.metric == "equalized_odds":
            yield ~self.truth, self._lag(answers, among=~self.truth)

    def costs(self, answers: Mask, epsilon: float) -> Floats:
        """Return the paper's u: each row's extra weight, if the newest tree gets it wrong."""
        costs = np.zeros(len(answers))
        for rows, lag in self.lags(answers):
            costs[rows] = np.where(lag > epsilon, lag, 0.0)[self.groups[rows]]
        return costs

    def loss(self, answers: Mask, balance: float) -> float:
        """Return the paper's loss: c · balanced error + (1 − c) · error + unfairness."""
        wrong = answers != self.truth
        error, *class_errors = (
            np.average(wrong[rows], weights=self.weights[rows])
            for rows in (slice(None), self.truth, ~self.truth)
        )
        unfairness = sum(lag.max() for _, lag in self.lags(answers))
        return float(balance * np.mean(class_errors) + (1 - balance) * error + unfairness)

    def _lag(self, bad: Mask, among: Mask) -> Floats:
        """Find how far each group's rate of `bad` is above the lowest. A tiny group gets 0."""
        counted = np.bincount(self.groups, among) >= self.min_group_size
        lag = np.zeros(len(counted))
        if counted.any():
            totals = np.bincount(self.groups, self.weights * among)[counted]
            rates = np.bincount(self.groups, self.weights * (among & bad))[counted] / totals
            lag[counted] = rates - rates.min()
        return lag


@dataclass(repr=False, eq=False)
class AdaFairClassifier(ClassifierMixin, BaseEstimator):
    """These boosted trees are fair between groups, and never read the group when they decide.

    With more than two groups, each is compared with the one that has the best rate.

    Parameters
    ----------
    n_estimators : the most trees to fit. The best number of them, θ, is kept.
    max_depth : the depth of each tree.
    metric : "equalized_odds", "equal_opportunity" or "demographic_parity".
    favorable : the label that is good for the person. Only equalized odds does without it.
    epsilon : the difference between groups that is tolerated without a cost.
    balance : the paper's c. θ is chosen by balanced error at 1, and by plain error at 0.
    validation_fraction : the share of rows held out to choose θ. With 0, or too few rows to hold
        out both labels, θ is chosen on the training rows.
    min_group_size : a group's rate is ignored if it rests on fewer rows than this.
    random_state : seeds the held-out rows and the trees.

    Attributes
    ----------
    estimators_, estimator_weights_ : the θ trees that were kept, and their votes.
    theta_ : how many that is.
    validation_loss_ : the loss after each tree that was fitted.
    """

    n_estimators: int = 200
    _: KW_ONLY
    max_depth: int = 1
    metric: str = "equalized_odds"
    favorable: Any = None
    epsilon: float = 0.0
    balance: float = 1.0
    validation_fraction: float = 0.33
    min_group_size: int = 10
    random_state: Any = None

    def fit(self, X: Any, y: Any, *, sensitive_features: Any, sample_weight: Any = None) -> Self:
        """Fit on numeric X, which may hold NaN. `sensitive_features` is one column or several."""
        self._check_options()
        X, y = validate_data(self, X, y, dtype=np.float32, ensure_all_finite="allow-nan")
        weights = row_weights(sample_weight, len(y))
        self.classes_ = np.unique(y[weights > 0])
        if len(self.classes_) != 2:
            raise DataError(f"AdaFair needs a label with two values, not {len(self.classes_)}.")
        if self.favorable not in (None, *self.classes_.tolist()):
            raise OptionError(
                f"favorable={self.favorable!r} is not one of the labels {self.classes_.tolist()}."
            )
        self._second_is_good = self.favorable is None or self.favorable == self.classes_[1]
        truth = (y == self.classes_[1]) == self._second_is_good
        groups = _group_numbers(sensitive_features, len(y))
        rows = _Labelled(X, truth, groups, weights, self.metric, self.min_group_size).where(
            weights > 0
        )
        random = check_random_state(self.random_state)
        training, held_out = _hold_out(rows, self.validation_fraction, random)

        trees, votes, losses = [], [], []
        scores = np.zeros(len(held_out.truth))
        for tree, vote in self._boost(training, random):
            scores += vote * _signs(tree, held_out.X)
            trees.append(tree)
            votes.append(vote)
            losses.append(held_out.loss((scores > 0) == self._second_is_good, self.balance))
        self.validation_loss_ = np.array(losses)
        self.theta_ = int(np.argmin(losses)) + 1
        self.estimators_ = trees[: self.theta_]
        self.estimator_weights_ = np.array(votes[: self.theta_])
        return self

    def decision_function(self, X: Any) -> Floats:
        """Sum the trees' votes. Above zero, the answer is `classes_[1]`."""
        check_is_fitted(self, "estimators_")
        X = validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=False)
        votes = zip(self.estimators_, self.estimator_weights_, strict=True)
        return sum((vote * _signs(tree, X) for tree, vote in votes), np.zeros(len(X)))

    def predict(self, X: Any) -> Any:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    def _boost(
        self, rows: _Labelled, random: Any
    ) -> Iterator[tuple[DecisionTreeClassifier, float]]:
        """Yield each tree with its vote, which the paper calls α."""
        is_second = rows.truth == self._second_is_good
        weights, scores = rows.weights / rows.weights.sum(), np.zeros(len(is_second))
        for _ in range(self.n_estimators):
            tree = DecisionTreeClassifier(
                max_depth=self.max_depth, random_state=random.randint(2**31 - 1)
            )
            shares = tree.fit(rows.X, is_second, sample_weight=weights).predict_proba(rows.X)
            says_second = shares[:, 1] > shares[:, 0]
            wrong = says_second != is_second
            if not wrong.any():
                # Its α would be infinite, and it is enough that it outvotes the others.
                yield tree, float(np.abs(scores).max()) + 1
                return
            error = max(weights[wrong].sum(), np.finfo(float).eps)
            # This is AdaBoost's α for an update that leaves the right answers' weights alone.
            vote = round(math.log((1 - error) / error) / VOTE_STEP) * VOTE_STEP
            yield tree, vote
            scores += np.where(says_second, vote, -vote)
            costs = rows.costs((scores > 0) == self._second_is_good, self.epsilon)
            weights = weights * np.where(wrong, np.exp(vote * shares.max(axis=1)) * (1 + costs), 1)
            weights /= weights.sum()

    def _check_options(self) -> None:
        if self.metric not in METRICS:
            raise OptionError(f"AdaFair's metric must be one of {METRICS}, not {self.metric!r}.")
        if self.metric != "equalized_odds" and self.favorable is None:
            raise OptionError(
                f"AdaFair with metric={self.metric!r} must know which label is good for the "
                "person. Give it as favorable."
            )
        for name in ("n_estimators", "max_depth", "min_group_size"):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < 1:
                raise OptionError(f"{name} must be a whole number of at least 1, not {value!r}.")
        for name, most in {"epsilon": 1, "balance": 1, "validation_fraction": 0.9}.items():
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) <= most:
                raise OptionError(f"{name} must be a number from 0 to {most}, not {value!r}.")


@register(AdaFairClassifier)
def _read(model: AdaFairClassifier, features: Sequence[Feature]) -> Scorer:
    votes = zip(model.estimators_, model.estimator_weights_.tolist(), strict=True)
    return Scorer.of([read_vote(tree, features, vote) for tree, vote in votes])


def _signs(tree: DecisionTreeClassifier, X: Any) -> Floats:
    return np.where(tree.predict(X), 1.0, -1.0)


def _hold_out(rows: _Labelled, fraction: float, random: Any) -> tuple[_Labelled, _Labelled]:
    """Split off held-out rows, with the same share of every group and label in both parts."""
    order = random.permutation(len(rows.truth))
    cells = pd.Series(order).groupby([rows.groups, rows.truth])
    held = (cells.rank() <= fraction * cells.transform("size")).to_numpy()
    if len(np.unique(rows.truth[held])) < 2:
        return rows, rows
    return rows.where(~held), rows.where(held)


def _group_numbers(sensitive_features: Any, count: int) -> Indices:
    frame = pd.DataFrame(sensitive_features).reset_index(drop=True)
    if len(frame) != count or frame.empty:
        raise DataError(f"sensitive_features has {len(frame)} rows, but X has {count}.")
    codes = np.column_stack([pd.factorize(column)[0] for _, column in frame.items()])
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()
