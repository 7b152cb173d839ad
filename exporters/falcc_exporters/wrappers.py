"""Fitted searches, calibrators and tuned thresholds, which all hold a model that can be read.

None of them reorders its model's scores. It only moves the score at which the answer changes, and
that point is found by asking the wrapper for its answers, so no calibrator has to be read.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

from falcc_exporters.arrays import Floats, Mask
from falcc_exporters.checking import ROUNDING, answerable, as_fitted, checked_export
from falcc_exporters.errors import ExportError
from falcc_exporters.preprocessing import steps_of
from falcc_exporters.scorer import Scorer

AVERAGING_TOLERANCE = 0.05
"""The share of rows on which the folds' summed score and mean probability may decide apart."""


def models_in(estimator: Any) -> list[Any]:
    """Return the estimator with every wrapper taken off. A calibrator may hold one model a fold."""
    *before, last = steps_of(estimator) or [estimator]
    if isinstance(last, CalibratedClassifierCV):
        inside = [fold.estimator for fold in getattr(last, "calibrated_classifiers_", ())]
    elif isinstance(last, FixedThresholdClassifier | TunedThresholdClassifierCV):
        inside = [getattr(last, "estimator_", last.estimator)] if hasattr(last, "classes_") else []
    elif hasattr(last, "refit") and hasattr(last, "estimator"):
        inside = [last.best_estimator_] if hasattr(last, "best_estimator_") else []
    else:
        return [estimator]
    if not inside:
        raise ExportError(
            f"{type(last).__name__} holds no fitted model. Fit it first (a search with "
            "refit=True), or give the classifier that is inside it."
        )
    return [model for each in inside for model in models_in(make_pipeline(*before, each))]


def export_wrapped(estimator: Any, rows: pd.DataFrame) -> Scorer:
    """Like `checked_export`, for an estimator that may be wrapped. Zero is the wrapper's boundary.

    The scores of several folds are summed, since no sum of trees can average their probabilities.
    """
    models = models_in(estimator)
    scorers = [checked_export(model, rows) for model in models]
    if models[0] is estimator:
        return scorers[0]
    trees = [tree for scorer in scorers for tree in scorer.trees]
    terms = [term for scorer in scorers for term in scorer.terms]
    rows = answerable(models[0], rows)
    scores = Scorer.of(trees, terms).score(rows)
    answers = estimator.predict(as_fitted(models[0], rows)) == estimator.classes_[1]
    boundary = _boundary(scores, answers)
    differs = (answers != (scores > boundary)) & (np.abs(scores - boundary) > ROUNDING)
    if differs.mean() > AVERAGING_TOLERANCE * (len(models) > 1):
        raise ExportError(
            f"No cut-off on the score of the model inside {type(steps_of(estimator)[-1]).__name__} "
            f"repeats its decisions: {differs.sum():,} of {len(rows):,} differ. Calibrate with "
            "ensemble=False, or give the model that is inside it."
        )
    return Scorer.of([-boundary, *trees] if boundary else trees, terms)


def _boundary(scores: Floats, answers: Mask) -> float:
    """Find the score above which there are as many rows as got the second class."""
    if np.array_equal(scores > 0, answers):
        return 0.0
    in_order = np.r_[scores.min() - 1, np.sort(scores), scores.max() + 1]
    below = np.count_nonzero(~answers)
    return float(in_order[below : below + 2].mean())
