"""The unconstrained model: the most accurate answer that we can give with no regard to fairness.

It is never deployed. It is the summary's yardstick, it anchors `max_rate_shift`, and its
out-of-fold probabilities are the soft labels that the default pool learns from.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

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

    def __init__(self, sample: Sample, seed: int, *, blind: bool) -> None:
        self._axes, self._blind = number_axes(sample), blind
        self._columns = sample.features + (() if blind else sample.groups.columns)
        self._is_text = [column.kind == "text" for column in self._columns]
        for_trees, for_line = self._matrices(sample)

        def fit_fold(fold: tuple[Indices, Indices]) -> tuple[Any, Any]:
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
        self.out_of_fold: Floats = self._blend.predict_proba(margins)[:, 1]

    def probabilities(self, sample: Sample) -> Floats:
        matrices = self._matrices(sample)
        margins = np.mean([_margins(models, *matrices) for models in self._models], axis=0)
        return self._blend.predict_proba(margins)[:, 1]

    def _matrices(self, sample: Sample) -> tuple[Floats, sparse.csr_array]:
        for_trees = []
        for_line = [
            sparse.csr_array(coordinates(self._axes, sample.values) / STEPS_PER_DEVIATION),
            indicators(sample.group_of * (not self._blind), sample.group_count, INDICATOR_SIZE),
        ]
        for column in self._columns:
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


def fit_logistic(inputs: Any, outcomes: Any, weights: Floats, ridge: float) -> LogisticRegression:
    return LogisticRegression(C=1 / ridge, max_iter=1_000).fit(inputs, outcomes, weights)


def _margins(models: tuple[Any, Any], for_trees: Floats, for_line: sparse.csr_array) -> Floats:
    booster, line = models
    return np.column_stack([booster.decision_function(for_trees), line.decision_function(for_line)])
