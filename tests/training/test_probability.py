"""The probability, and deciding at a business's own operating point."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import falcc_db
from falcc_db import FalccClassifier, OptionError
from tests.support import ROOT, learned, loans, sweep
from tests.training.tables import rates_by, ratio_by, skewed

FRESH, TRUTH = loans(20_000, seed=1)


@cache
def fitted(**options):
    return FalccClassifier("sex", favorable=True, **options).fit(*loans(4000))


@pytest.mark.thorough
@pytest.mark.parametrize("blind", sweep([False, True], quick=[0]))
@pytest.mark.parametrize("pool", ["auto", "random_forest", "adafair", "own"])
def test_no_probability_contradicts_a_decision(pool, blind):
    pool = [LogisticRegression(), LogisticRegression(C=1e-3)] if pool == "own" else pool
    model = learned(
        *loans(800), "sex", pool=pool, blind=blind, allow_proxies=pool != "auto", n_regions=3
    )
    both, decisions = model.predict_proba(FRESH), model.predict(FRESH)
    assert both.sum(axis=1) == pytest.approx(1)
    assert 0 <= both.min() <= both.max() <= 1
    assert both[decisions, 1].min() >= both[~decisions, 1].max()
    assert roc_auc_score(TRUTH, both[:, 1]) > 0.6
    assert both[:, 1].mean() == pytest.approx(TRUTH.mean(), abs=0.05)


def test_it_is_calibrated_and_tells_people_apart():
    chances = fitted().predict_proba(FRESH)[:, 1]
    assert rates_by(chances - TRUTH, pd.qcut(chances, 10, labels=False)).abs().max() < 0.05
    assert roc_auc_score(TRUTH, chances) > 0.8
    assert len(set(np.sort(chances)[-50:])) == 50


@pytest.mark.parametrize("share", [0.1, 0.3, 0.7, 0.9])
def test_similar_people_fare_alike_wherever_it_is_cut(share):
    chances = fitted().predict_proba(FRESH)[:, 1]
    rates = rates_by(chances > np.quantile(chances, 1 - share), FRESH.area, FRESH.sex).unstack()
    assert (rates.M - rates.F).abs().max() < 0.05


def test_a_group_that_was_favoured_gets_its_share_and_no_more_at_any_cut():
    (X, y), (fresh, _) = skewed(5000, 0), skewed(20_000, 1)
    X, fresh = (rows.assign(skill=rows.skill - 0.8 * (rows.sex == "M")) for rows in (X, fresh))
    chances = learned(X, y, "sex").predict_proba(fresh)[:, 1]
    for share in (0.15, 0.5, 0.85):
        assert np.ptp(rates_by(chances > np.quantile(chances, share), fresh.sex)) < 0.05


def test_a_model_from_format_1_asks_to_be_trained_again():
    with pytest.raises(OptionError, match="Train it again"):
        falcc_db.load(ROOT / "tests/formats/1/default.json").predict_proba(FRESH)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("rate", "favorable"), sweep([(0.02, True), (0.7, False), (0.9, True)], quick=[1])
)
def test_the_approval_rate_and_the_floor_hold_on_fresh_rows(rate, favorable):
    (X, y), (fresh, _) = skewed(12_000 if rate < 0.1 else 4000, 0), skewed(100_000, 1)
    model = FalccClassifier("sex", favorable=favorable, approval_rate=rate).fit(X, y)
    approved = model.predict(fresh) == favorable
    assert approved.mean() == pytest.approx(rate, abs=min(0.02, rate / 5))
    assert ratio_by(approved, fresh.sex) >= 0.8


@pytest.mark.thorough
@pytest.mark.parametrize("favorable", sweep([True, False], quick=[1]))
def test_the_cost_ratio_earns_nearly_the_best_profit(favorable):
    model = FalccClassifier("sex", favorable=favorable, cost_ratio=4, blind=True).fit(*loans(4000))
    gains = np.where(favorable == TRUTH, 1, -4)
    best_first = np.argsort(-fitted().predict_proba(FRESH)[:, int(favorable)])
    assert gains[model.predict(FRESH) == favorable].sum() > 0.9 * gains[best_first].cumsum().max()


@pytest.mark.thorough
def test_the_tradeoff_runs_over_approval_rates_and_is_drawn(tmp_path):
    curve = FalccClassifier("sex", favorable=True).tradeoff(
        *loans(1500), approval_rates=[0.2, 0.7], chart=tmp_path / "curve.svg"
    )
    assert curve.index.name == "approval_rate"
    assert curve.held_out_approval_rate.tolist() == pytest.approx([0.2, 0.7], abs=0.06)
    assert "local bias" in (tmp_path / "curve.svg").read_text()


def wavy(rows, seed):
    """The outcome rises with `a` and falls with `b` only on the whole. In `b`, -9 is a code."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(0, 4, (rows, 4)).round(2), columns=[*"abcd"])
    X["sex"], is_coded = random.choice(["F", "M"], rows), random.random(rows) < 0.15
    merit = np.sin(3 * X.a) + X.a / 2 + np.where(is_coded, -4, np.cos(3 * X.b) - X.b / 2)
    merit += X.c * (X.a - 2) / 2 - X.d / 2 + 1 + np.where(X.sex == "M", 1, -1) * (X.a - 2) / 2
    X = X.assign(b=X.b.mask(is_coded, -9), a=X.a.mask(random.random(rows) < 0.05))
    return X, random.random(rows) < expit(merit)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", sweep(range(4), quick=[3]))
def test_a_better_value_never_lowers_the_probability_or_loses_the_decision(seed):
    favorable, monotone = seed % 2 == 0, {"A": 1, "b": -1, "d": 1}
    options = {"monotone": monotone, "special_codes": {"b": [-9]}, "blind": seed > 1}
    model = FalccClassifier("sex", favorable=favorable, **options).fit(*wavy(1500, seed))
    people, random = wavy(5000, 9)[0].query("b >= 0"), np.random.default_rng(seed)
    chances, approved = model.predict_proba(people)[:, int(favorable)], model.predict(people)
    for name, direction in monotone.items():
        moved = people[name.lower()] + direction * random.exponential(0.5, len(people))
        better = people.assign(**{name.lower(): moved.clip(0, 4)})
        assert (model.predict_proba(better)[:, int(favorable)] >= chances).all()
        assert (model.predict(better)[approved == favorable] == favorable).all()


@pytest.mark.thorough
def test_a_special_code_stands_outside_the_order():
    options = {"monotone": {"b": -1}, "special_codes": {"b": [-9]}}
    model = FalccClassifier("sex", favorable=True, **options).fit(*wavy(2000, 0))
    people = wavy(1000, 1)[0]
    coded, low, high = (model.predict_proba(people.assign(b=b))[:, 1].mean() for b in (-9, 0, 4))
    assert coded < high < low - 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost_ratio": 5, "favorable": None}, "cost_ratio depends on"),
        ({"approval_rate": 20}, "approval_rate=20.*less than 1"),
        ({"monotone": {"income": 2}}, "1 or -1 for each column"),
        ({"monotone": {"job": 1}}, "'job', which is no ordinary column of numbers"),
        ({"monotone": {"income": 1}, "pool": "adaboost"}, "monotone"),
    ],
)
def test_a_bad_operating_point_is_named(options, message):
    with pytest.raises(OptionError, match=message):
        FalccClassifier("sex", **{"favorable": True} | options).fit(*loans(200))
