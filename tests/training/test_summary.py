"""The summary compares like with like, and leads with what a reader must not miss."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from falcc_db import FalccClassifier
from tests.support import loan_model, loans
from tests.training.tables import rates_by, skewed


@pytest.mark.thorough
def test_a_blind_model_is_compared_with_a_blind_one():
    X, y = skewed(2000, 0)
    X, y = X.assign(skill=X.skill - 0.8 * (X.sex == "M")), y
    blind, aware = (
        FalccClassifier("sex", favorable=True, blind=blind, n_regions=1)
        .fit(X, y)
        .summary_.unconstrained
        for blind in (True, False)
    )
    assert blind.name == "unconstrained, blind"
    assert aware.impact_ratio < 0.5 < 0.8 < blind.impact_ratio


def test_a_model_with_no_skill_is_called_that_first():
    X, _ = loans(1500)
    noise = np.random.default_rng(0).random(len(X)) < 0.4
    summary = FalccClassifier("sex").fit(X, noise).summary_
    assert str(summary).startswith("Warning: This model's decisions are no better than")
    assert loan_model().summary_.warnings == ()


@pytest.mark.thorough
def test_weighted_figures_are_named_and_stand_beside_the_real_rates():
    X, y = loans(3000)
    model = FalccClassifier("sex", favorable=True, n_regions=1)
    model.fit(X, y, sample_weight=np.where(y, 1, 4))
    real = rates_by(model.predict(X), X.sex)
    for group, rate in zip(model.summary_.groups, real, strict=True):
        assert group.rates[1] == pytest.approx(rate, abs=0.06)
        assert group.weighted_rates[1] < group.rates[1] - 0.05
    for words in ("every figure weighted", "given true, unweighted", "given true, weighted"):
        assert words in str(model.summary_)
    assert "weighted" not in str(loan_model().summary_)


def test_the_figures_of_the_business_are_those_of_fresh_rows():
    model, (fresh, truth) = loan_model(), loans(20_000, seed=1)
    figures, decisions = model.summary_.model, model.predict(fresh)
    assert figures.approval_rate == pytest.approx(decisions.mean(), abs=0.06)
    assert figures.cost == pytest.approx(1 - figures.accuracy)
    assert figures.auc == pytest.approx(
        roc_auc_score(truth, model.predict_proba(fresh)[:, 1]), abs=0.04
    )
    assert 0.4 < figures.ks < 0.65
    assert figures.calibration_error < 0.08
    for words in ("approval rate", "cost", "AUC", "KS", "calibration error"):
        assert words in str(model.summary_)
