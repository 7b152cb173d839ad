"""Each exported estimator against its own library."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from falcc_exporters.export import check_exportable, export
from falcc_exporters.scorer import AtMost, Scorer, splits
from tests.exporters import catalogue
from tests.exporters.catalogue import ESTIMATORS, boundary_rows, example_frame, fitted, inputs

pytestmark = pytest.mark.filterwarnings(
    "ignore:Found unknown categories", "ignore:X does not have valid feature names"
)
each_estimator = pytest.mark.parametrize("name", ESTIMATORS)


def last_step(estimator, rows):
    """The classifier, and the rows as it receives them."""
    while isinstance(estimator, Pipeline):
        estimator, rows = estimator[-1], estimator[:-1].transform(rows)
    return estimator, rows


def library_score(estimator, rows):
    """The library's own margin, and how far its rounding can move it."""
    model, rows = last_step(estimator, rows)
    if isinstance(model, XGBClassifier):
        return model.predict(rows, output_margin=True), 2e-6
    if isinstance(model, LGBMClassifier):
        return logit(model.predict_proba(rows)[:, 1]), 1e-12
    if hasattr(model, "decision_function"):
        return model.decision_function(rows), 1e-12
    shares = model.predict_proba(rows)
    return (shares[:, 1] - shares[:, 0]) * len(getattr(model, "estimators_", [model])), 1e-12


def library_leaves(estimator, rows):
    """For each tree, a number for the leaf that each row reaches in the library."""
    model, rows = last_step(estimator, rows)
    if isinstance(model, LGBMClassifier):
        return model.predict(rows, pred_leaf=True).T
    if isinstance(model, AdaBoostClassifier | GradientBoostingClassifier):
        return [tree.apply(np.asarray(rows)) for tree in np.ravel(model.estimators_)]
    if isinstance(model, XGBClassifier | DecisionTreeClassifier) or hasattr(model, "estimators_"):
        return model.apply(rows).reshape(rows.shape[0], -1).T
    # HistGradientBoosting does not number its leaves, so their values stand in.
    stages = [model._baseline_prediction.item(), *model.staged_decision_function(rows)]
    return [(stages[i + 1] - stages[i]).ravel().round(10) for i in range(len(stages) - 1)]


@cache
def exported(name):
    """The named estimator's scorer, and rows that reach all its split points and missing values."""
    scorer = export(fitted(name), list(inputs(name, example_frame(1)[0])))
    frame, _ = example_frame()
    fresh, _ = example_frame(300, seed=1)
    rows = [frame, fresh, boundary_rows(scorer, frame), fresh.assign(job="new", children=9.0)]
    incomplete = catalogue.INCOMPLETE + catalogue.TEXTS
    if not isinstance(ESTIMATORS[name], Pipeline) and "income" in inputs(name, frame):
        incomplete += catalogue.COMPLETE
    rows += [
        fresh[:40].assign(**{column: fresh[column][:40].mask([True] * 40)}) for column in incomplete
    ]
    return scorer, pd.concat(rows, ignore_index=True)


@each_estimator
def test_scores_and_decisions_are_the_librarys(name):
    estimator, (scorer, rows) = fitted(name), exported(name)

    scores = scorer.score(rows)

    expected, rounding = library_score(estimator, inputs(name, rows))
    np.testing.assert_allclose(scores, expected, rtol=0, atol=rounding)
    np.testing.assert_array_equal(scores > 0, estimator.predict(inputs(name, rows)) == 1)
    assert 0.1 < np.mean(scores > 0) < 0.9


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if "logistic" not in name])
def test_rows_in_one_leaf_of_the_library_get_one_value_from_that_tree(name):
    estimator, (scorer, rows) = fitted(name), exported(name)

    expected = library_leaves(estimator, inputs(name, rows))

    for tree, leaves in zip(scorer.trees[-len(expected) :], expected, strict=True):
        values = Scorer((tree,)).score(rows)
        assert len(set(zip(leaves, values, strict=True))) == len(set(leaves))


@each_estimator
def test_is_accepted_before_and_after_fitting_and_gives_plain_values(name):
    check_exportable(ESTIMATORS[name])
    check_exportable(fitted(name))

    scorer, rows = exported(name)

    assert scorer.columns <= set(inputs(name, rows))
    for condition in (split.condition for tree in scorer.trees for split in splits(tree)):
        assert type(condition.missing) is bool
        if isinstance(condition, AtMost):
            assert type(condition.limit) is float
            assert np.isfinite(condition.limit)
        else:
            assert set(map(type, condition.values)) in ({str}, {float}, set())
