"""FalccClassifier behaves as scikit-learn expects of an estimator."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from falcc_db import FalccClassifier

OWN_WORDS = "It raises a ValueError, but in its own words, which name the fix."
UNMET = {
    **dict.fromkeys(
        [
            "check_all_zero_sample_weights_error",
            "check_classifier_not_supporting_multiclass",
            "check_classifiers_one_label",
            "check_classifiers_one_label_sample_weights",
            "check_classifiers_regression_target",
            "check_complex_data",
            "check_estimators_empty_data_messages",
            "check_fit2d_1feature",
            "check_fit2d_1sample",
            "check_fit2d_predict1d",
            "check_n_features_in_after_fitting",
            "check_requires_y_none",
        ],
        OWN_WORDS,
    ),
    **dict.fromkeys(
        [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
        "A row with twice the weight is still one person, and the least sizes count people.",
    ),
    **dict.fromkeys(
        ["check_classifier_data_not_an_array", "check_sample_weights_not_an_array"],
        "The rows are a frame, an array or a list, and not any object that can become an array.",
    ),
    "check_classifiers_train": "The decisions are not the probabilities cut at one half.",
    "check_decision_proba_consistency": "Margins are measured from each group's own cut-off.",
    "check_supervised_y_2d": "A label in a table of one column is usual, and gets no warning.",
}


class Repeating(FalccClassifier):
    """Many checks give fewer rows than a model may be trained on, so each row is taken often."""

    def fit_table(self, table):
        rows = np.tile(np.arange(len(table.frame)), 1 + 150 // len(table.frame))
        arrays = {
            each: getattr(table, each)[rows] for each in ("outcomes", "weights", "headcounts")
        }
        frame = table.frame.iloc[rows].reset_index(drop=True)
        return super().fit_table(replace(table, frame=frame, **arrays))


@pytest.mark.thorough
@parametrize_with_checks(
    [Repeating([0], n_regions=1, on_unknown="decide")], expected_failed_checks=lambda _: UNMET
)
def test_the_estimator_checks_of_scikit_learn(estimator, check):
    check(estimator)
