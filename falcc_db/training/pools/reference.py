"""The unconstrained model: the most accurate answer that we can give with no regard to fairness.

It is never deployed. It is the summary's yardstick, it anchors `max_rate_shift`, and its
out-of-fold probabilities are the soft labels that the default pool learns from.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from falcc_db.model.regions import STEPS_PER_DEVIATION, coordinates
from falcc_db.schema.columns import LARGEST
from falcc_db.training.data.sample import Sample
from falcc_db.training.parallel import in_parallel
from falcc_db.training.regions.space import number_axes
from falcc_db.training.selection.matrices import indicators
from falcc_exporters.arrays import Floats, Indices

FOLDS = (3, 8)
FOLDED_ROWS = 20_000
MAX_BOOSTED_CATEGORIES = 250
LINEAR_RIDGE = 20.0
# About one standard deviation of a common category, so that the ridge treats both kinds alike.
INDICATOR_SIZE = 2.5


class Reference:
    """Boosted trees and a logistic regression, blended by their out-of-fold results."""

    def __init__(self, sample: Sample, seed: int) -> None:
        self._axes = number_axes(sample)
        columns = sample.features + sample.groups.columns
        self._is_text = [column.kind == "text" for column in columns]
        for_trees, for_line = self._matrices(sample)

        def fit_fold(fold: tuple[Indices, Indices]) -> tuple[Any, Floats]:
            rows = fold[0]
            outcomes, weights = sample.outcomes[rows], sample.weights[rows]
            booster = HistGradientBoostingClassifier(
                max_iter=50,
                learning_rate=0.18,
                max_depth=4,
                l2_regularization=10,
                early_stopping=False,
                categorical_features=self._is_text,
                random_state=seed,
            )
            # Weighted binning is several times slower, so even weights are not passed on.
            booster.fit(for_trees[rows], outcomes, weights if np.ptp(weights) else None)
            return booster, fit_logistic(for_line[rows], outcomes, weights, LINEAR_RIDGE)

        # Few rows afford more folds, and need them: each fit then misses fewer of the rows.
        folds = sample.folds(int(np.clip(FOLDED_ROWS // len(sample), *FOLDS)), seed)
        self._models = in_parallel(fit_fold, folds)
        margins = np.empty((len(sample), 2))
        for models, (_, rows) in zip(self._models, folds, strict=True):
            margins[rows] = _margins(models, for_trees[rows], for_line[rows])
        self._blend = fit_logistic(margins, sample.outcomes, sample.weights, ridge=1.0)
        self.out_of_fold: Floats = expit(_apply(self._blend, margins))

    def probabilities(self, sample: Sample) -> Floats:
        matrices = self._matrices(sample)
        margins = np.mean([_margins(models, *matrices) for models in self._models], axis=0)
        return expit(_apply(self._blend, margins))

    def _matrices(self, sample: Sample) -> tuple[Floats, sparse.csr_array]:
        for_trees = []
        for_line = [
            sparse.csr_array(coordinates(self._axes, sample.values) / STEPS_PER_DEVIATION),
            indicators(sample.group_of, sample.group_count, INDICATOR_SIZE),
        ]
        for column in sample.features + sample.groups.columns:
            values = sample.values[column.name]
            if column.kind == "text":
                codes = values.cat.codes.to_numpy(np.intp) + 1
                for_trees.append(np.minimum(codes, MAX_BOOSTED_CATEGORIES))
                for_line.append(indicators(codes, len(column.categories) + 2, INDICATOR_SIZE))
            else:
                for_trees.append(values.fillna(-2 * LARGEST).to_numpy())
                if column.has_missing:
                    for_line.append(sparse.csr_array(INDICATOR_SIZE * values.isna().to_frame()))
        return np.column_stack(for_trees).astype(float), sparse.hstack(for_line, format="csr")


def fit_logistic(inputs: Any, outcomes: Floats, weights: Floats, ridge: float) -> Floats:
    """The intercept, then the slopes. A rough fit does here, so the steps are capped."""

    def loss(line: Floats) -> tuple[float, Floats]:
        margins = _apply(line, inputs)
        errors = weights * (expit(margins) - outcomes)
        value = weights @ (np.logaddexp(0, margins) - outcomes * margins)
        slopes = inputs.T @ errors + ridge * line[1:]
        return float(value + ridge * line[1:] @ line[1:] / 2), np.append(errors.sum(), slopes)

    start = np.zeros(inputs.shape[1] + 1)
    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x


def _apply(line: Floats, inputs: Any) -> Floats:
    return line[0] + inputs @ line[1:]


def _margins(models: tuple[Any, Floats], for_trees: Floats, for_line: sparse.csr_array) -> Floats:
    booster, line = models
    return np.column_stack([booster.decision_function(for_trees), _apply(line, for_line)])
