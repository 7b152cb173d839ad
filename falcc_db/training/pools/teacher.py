"""The teacher is the most accurate model that we can make with no regard to fairness.

It is never deployed. The summary compares ours with it, it anchors `max_rate_shift`, and its
out-of-fold probabilities are the soft labels that the default pool learns from.
"""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from falcc_db.schema.columns import LARGEST, Column
from falcc_db.training.data.sample import Sample
from falcc_db.training.parallel import chunks, in_parallel
from falcc_db.training.pools.bins import category_codes, category_effects
from falcc_db.training.regions.space import in_deviations, number_axes
from falcc_db.training.selection.matrices import (
    Design,
    Matrix,
    OneHot,
    log_loss,
    logistic,
    width_of,
)
from falcc_exporters.arrays import Floats, Indices

FOLDS = (3, 8)
FOLDED_ROWS = 20_000
NUMBER_RIDGE = 20.0
CATEGORY_RIDGE = 3.2
"""A common category varies by about 0.4, so this ridge treats it as the other does a number."""
LINE_STEPS = 100


class Teacher:
    """Boosted trees and a logistic regression are blended by their out-of-fold results."""

    def __init__(self, everyone: Sample, seed: int, *, blind: bool) -> None:
        sample, known = everyone.labelled, everyone.has_outcome
        self._axes, self._blind = number_axes(sample), blind
        self._columns = sample.features + (() if blind else sample.groups.columns)
        design, ridges = self._design(sample)

        def fit_fold(fold: tuple[Indices, Indices]) -> tuple[_Booster, Floats]:
            weights = sample.weights.copy()
            weights[fold[1]] = 0
            line = fit_line(design, ridges, sample.outcomes, weights)
            return _Booster(self._columns, sample, weights, seed), line

        # Few rows afford more folds, and need them: each fit then misses fewer of the rows.
        folds = sample.folds(int(np.clip(FOLDED_ROWS // len(sample), *FOLDS)), seed)
        self._models = in_parallel(fit_fold, folds, sample.size)
        by_fold, unseen = self._margins(sample, design), np.empty((len(sample), 2))
        for margins, (_, rows) in zip(by_fold, folds, strict=True):
            unseen[rows] = margins[rows]
        self._blend = fit_logistic(unseen, sample.outcomes, sample.weights)
        # No fold has seen the people without an outcome.
        self.out_of_fold = np.empty(len(known)) if known.all() else self.probabilities(everyone)
        self.in_sample = self.out_of_fold.copy()
        self.out_of_fold[known] = self._blended([unseen])
        self.in_sample[known] = self._blended(by_fold)

    def probabilities(self, sample: Sample) -> Floats:
        return self._blended(self._margins(sample, self._design(sample)[0]))

    def _blended(self, by_fold: list[Floats]) -> Floats:
        return self._blend.predict_proba(np.mean(by_fold, axis=0))[:, 1]

    def _margins(self, sample: Sample, design: Design) -> list[Floats]:
        def of_fold(models: tuple[_Booster, Floats]) -> Floats:
            return np.column_stack([models[0].margins(sample), design @ models[1]])

        return in_parallel(of_fold, self._models)

    def _design(self, sample: Sample) -> tuple[Design, Floats]:
        """Give the regression's columns and their ridges. The first column is the intercept."""
        numbers = in_deviations(self._axes, sample)
        one_hots = [] if self._blind else [OneHot(sample.group_of, sample.group_count)]
        missing = []
        for column in self._columns:
            if column.kind == "text":
                one_hots.append(OneHot(*category_codes(column, sample)))
            elif column.has_missing:
                missing.append(sample.values[column.name].isna().to_numpy(np.float32))
        categories: list[Matrix] = [*one_hots, *missing]
        widths = [1, len(numbers), sum(map(width_of, categories))]
        design = Design([OneHot(np.zeros(len(sample), np.uint8), 1), *numbers, *categories])
        return design, np.repeat([0, NUMBER_RIDGE, CATEGORY_RIDGE], widths)


class _Booster:
    """These boosted trees read a category as its mean outcome among the rows with some weight."""

    def __init__(
        self, columns: tuple[Column, ...], sample: Sample, weights: Floats, seed: int
    ) -> None:
        self._columns = columns
        self._effects = {
            column.name: category_effects(column, sample, sample.outcomes, weights)
            for column in columns
            if column.kind == "text"
        }
        self._trees = HistGradientBoostingClassifier(
            max_iter=50,
            learning_rate=0.18,
            max_depth=4,
            l2_regularization=10,
            early_stopping=False,
            random_state=seed,
        )
        rows = np.flatnonzero(weights)
        # Weighted binning is several times slower, so even weights are not passed on.
        uneven = weights[rows] if np.ptp(weights[rows]) else None
        self._trees.fit(self._inputs(sample, rows), sample.outcomes[rows], uneven)

    def _inputs(self, sample: Sample, rows: Indices) -> Floats:
        inputs = np.empty((len(rows), len(self._columns)), order="F")
        for position, column in enumerate(self._columns):
            values = sample.values[column.name].array[rows]
            if column.kind == "text":
                inputs[:, position] = self._effects[column.name][values.codes]
            else:
                inputs[:, position] = np.fmax(values.to_numpy(), -2 * LARGEST)
        return inputs

    def margins(self, sample: Sample) -> Floats:
        runs = (self._inputs(sample, np.arange(len(sample))[rows]) for rows in chunks(len(sample)))
        return np.concatenate([self._trees.decision_function(inputs) for inputs in runs])


def fit_line(design: Design, ridges: Floats, outcomes: Floats, weights: Floats) -> Floats:
    """Fit a logistic regression. scikit-learn's would need a large copy of the design per fold."""
    # The search is quicker when it measures each weight by about how sharply the rows fix it.
    scales = (design.squares(weights) / 8 + ridges) ** -0.5

    def at(point: Floats) -> tuple[float, Floats]:
        line = scales * point
        log_odds = design @ line
        chances = logistic(log_odds)
        loss = weights @ log_loss(log_odds, chances, outcomes) + ridges @ line**2 / 2
        return float(loss), scales * (design.sums(weights * (chances - outcomes)) + ridges * line)

    options = {"maxiter": LINE_STEPS, "gtol": 0.02}
    found = minimize(at, np.zeros(design.width), jac=True, method="L-BFGS-B", options=options)
    return scales * found.x


def fit_logistic(inputs: Any, outcomes: Any, weights: Floats) -> LogisticRegression:
    return LogisticRegression(max_iter=1_000).fit(inputs, outcomes, weights)


def log_odds_line(scores: Floats, outcomes: Floats, weights: Floats) -> tuple[float, float]:
    """Give the slope and shift that turn scores into log-odds. `outcomes` may be probabilities."""
    centre, spread = scores.mean(), scores.std() or 1.0
    # Each row counts as both outcomes, weighted by their probabilities.
    standard, both = np.tile((scores - centre) / spread, 2), np.repeat([1, 0], len(scores))
    line = fit_logistic(standard[:, None], both, (weights * [outcomes, 1 - outcomes]).ravel())
    slope = line.coef_.item() / spread
    return float(slope), float(line.intercept_.item() - slope * centre)
