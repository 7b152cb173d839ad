"""Declined applicants have no outcome, and still count wherever none is needed."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import falcc_db
from falcc_db import FalccClassifier
from tests.support import sweep

LENDING = {"sensitive": "sex", "favorable": 0, "approval_rate": 0.6, "min_impact_ratio": 0.8}
GUESSES = "under a tenth of similar people have an outcome"


def applicants(count, seed=0):
    """The past rule declined the 40% with the lowest scores, who are mostly women."""
    random = np.random.default_rng(seed)
    is_man = random.random(count) < 0.5
    score, debt = random.normal(size=(2, count))
    score += 0.7 * (is_man - 0.5)
    bad = random.random(count) < 1 / (1 + np.exp(1 + 1.2 * score - debt))
    X = pd.DataFrame({"sex": np.where(is_man, "m", "f"), "score": score, "debt": debt})
    return X, pd.Series(bad * 1.0, name="bad").mask(score < -0.27)


@pytest.fixture(scope="module")
def model():
    return FalccClassifier(**LENDING).fit(*applicants(4_000))


def assert_keeps_its_promises(model, within=0.025):
    fresh = applicants(20_000, seed=1)[0]
    approved = pd.Series(model.predict(fresh) == 0)
    rates = approved.groupby(fresh.sex).mean()
    assert approved.mean() == pytest.approx(0.6, abs=within)
    assert rates.min() / rates.max() >= 0.8
    assert model.summary_.model.approval_rate == pytest.approx(0.6, abs=0.04)


def test_the_rate_and_the_floor_hold_for_all_applicants(model):
    assert_keeps_its_promises(model, within=0.02)


def test_train_counts_the_rows_with_a_null_label():
    X, y = applicants(4_000)
    later, outcomes = applicants(2_000, seed=2)
    conn = duckdb.connect()
    conn.register("history", X.assign(bad=y.astype("Int64")))
    later = later.assign(bad=outcomes.astype("Int64"))
    model = falcc_db.train(conn, "history", label="bad", validation=later, **LENDING)
    assert_keeps_its_promises(model)
    assert model.summary_.held_out == 2_000
    assert model.summary_.without_outcome == outcomes.isna().sum()


@pytest.mark.thorough
@pytest.mark.parametrize(
    "options",
    sweep(
        [
            {"pool": ["score"]},
            {"pool": [LogisticRegression()]},
            {"pool": [LogisticRegression()], "distill": True},
            {"blind": True, "min_impact_ratio": None},
            {"metric": "equalized_odds"},
            {"pool": "adafair"},
            {"pool": "random_forest", "min_impact_ratio": None},
        ],
        quick=[0, 3],
    ),
)
def test_every_pool_counts_everyone(options):
    X, y = applicants(2_000)
    model = FalccClassifier(**LENDING | options).fit(X, y)
    assert np.mean(model.predict(X) == 0) == pytest.approx(0.6, abs=0.02)
    assert model.summary_.model.auc > 0.55


def test_regions_bounds_and_the_baseline_count_everyone(model):
    X, _ = applicants(4_000)
    assert sum(model.model_.regions.people) == model.summary_.rows == 4_000
    assert model.model_.baseline.decisions[0] == pytest.approx(0.6, abs=0.01)
    assert model.model_.baseline.groups[0] == pytest.approx((X.sex == "f").mean())
    score = next(column for column in model.model_.features if column.name == "score")
    assert score.typical == pytest.approx(X.score.median(), abs=0.01)


def test_the_summary_keeps_the_measured_apart_from_the_extrapolated(model):
    summary, (X, y) = model.summary_, applicants(4_000)
    assert summary.model.accuracy == pytest.approx(model.score(X, y), abs=0.02)
    assert model.score(X, y) == model.score(X[y.notna()], y.dropna())
    assert f"measured on the {y.count():,} held-out rows that have an outcome" in str(summary)
    measured = 1 - y[model.predict(X) == 0].mean()
    assert f"bad is 0.0 for {measured:.1%} of those who have one, as measured" in str(summary)
    assert [GUESSES in warning for warning in summary.warnings] == [True]


@pytest.mark.thorough
def test_labels_that_are_missing_at_random_raise_no_warning():
    X, y = applicants(3_000)
    X, y = X[y.notna()], y.dropna()
    y = y.mask(np.random.default_rng(0).random(len(y)) < 0.4)
    model = FalccClassifier("sex", favorable=0, approval_rate=0.6)
    assert not model.fit(X, y).summary_.warnings
    assert cross_val_score(model, X, y, cv=[(np.arange(999), np.arange(999, len(y)))]) > 0.6


@pytest.mark.thorough
def test_columns_that_were_written_after_the_past_decision_are_left_out():
    X, y = applicants(2_000)
    rate = (8 + X.debt).round(1).where(y.notna())
    reason = np.where(y.isna(), "low score", None)
    X = X.assign(rate=rate, lent=(1000 * rate).fillna(0), booked=y.notna(), reason=reason)
    model = FalccClassifier("sex", favorable=0).fit(X, y)
    assert {column.name for column in model.model_.features} == {"score", "debt"}
    left_out = {each.split()[0] for each in model.summary_.warnings if "is left out" in each}
    assert left_out == {"rate", "lent", "booked", "reason"}
