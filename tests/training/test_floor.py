"""The four-fifths floor, and the promise that fairness harms no worst-off group."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

import falcc_db
from falcc_db import FalccClassifier, OptionError
from tests.support import learned, loans, sweep
from tests.training.tables import rates_by, ratio_by, skewed


def segregated(rows, seed, distance):
    """Within any neighbourhood of `skill` the sexes fare alike, but they live far apart on it."""
    random = np.random.default_rng(seed)
    is_man = random.random(rows) < 0.5
    skill = random.normal(distance * (is_man - 0.5), 1)
    X = pd.DataFrame({"sex": np.where(is_man, "M", "F"), "skill": skill})
    return X, random.random(rows) < expit(4 * skill)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("favorable", "blind"), sweep([(True, False), (False, False), (True, True)], quick=[1])
)
def test_a_floor_that_was_asked_for_holds_on_fresh_rows(favorable, blind):
    (X, y), (fresh, _) = skewed(2500, 0), skewed(30_000, 1)
    options = {"favorable": favorable, "blind": blind, "accuracy_weight": 1, "n_regions": 3}
    options["allow_proxies"] = blind
    free, floored = (
        FalccClassifier("sex", min_impact_ratio=floor, **options).fit(X, y) for floor in (None, 0.8)
    )
    assert ratio_by(free.predict(fresh) == favorable, fresh.sex) < 0.75
    assert free.summary_.warnings[0].startswith("This model fails the four-fifths rule")
    assert ratio_by(floored.predict(fresh) == favorable, fresh.sex) >= 0.8
    assert floored.summary_.held_out == len(X)
    assert floored.summary_.model.impact_ratio >= 0.8
    assert floored.summary_.warnings == ()


@pytest.mark.thorough
def test_a_floor_that_cannot_be_met_says_what_can():
    with pytest.raises(
        OptionError, match=r"met without proxies. The best ratio on 400 .* is 0\.\d\d"
    ):
        FalccClassifier("sex", favorable=True, min_impact_ratio=1, blind=True).fit(*skewed(400, 0))


@pytest.mark.thorough
def test_the_default_meets_the_floor_where_that_is_cheap():
    (X, y), (fresh, _) = segregated(4000, 0, 0.5), segregated(30_000, 1, 0.5)
    options = {"favorable": True, "accuracy_weight": 0.8}
    free = FalccClassifier("sex", min_impact_ratio=None, **options).fit(X, y)
    default = FalccClassifier("sex", **options).fit(X, y)
    assert ratio_by(free.predict(fresh), fresh.sex) < 0.8
    assert ratio_by(default.predict(fresh), fresh.sex) >= 0.8
    assert default.summary_.warnings == ()


@pytest.mark.thorough
def test_a_dear_floor_leads_the_summary_and_the_deployment_with_its_price(conn):
    model = FalccClassifier("sex", favorable=True).fit(*segregated(3000, 0, 2))
    opening = "Warning: This model fails the four-fifths rule. Its impact ratio is 0."
    for text in (str(model.summary_), str(falcc_db.deploy(conn, model))):
        assert text.startswith(opening)
        assert (
            "min_impact_ratio=0.8 would meet the rule at a cost of at least" in text.split("\n")[0]
        )


@pytest.mark.thorough
def test_the_worst_off_group_is_not_levelled_down():
    (X, y), (fresh, _) = skewed(5000, 0, shift=-2.5), skewed(30_000, 1, shift=-2.5)
    booster = HistGradientBoostingClassifier(max_iter=30, max_depth=3).fit(X.iloc[:, 1:], y)
    before = rates_by(booster.predict(fresh.iloc[:, 1:]), fresh.sex)
    options = {"pool": [booster], "accuracy_weight": 0.1, "max_rate_shift": None}
    careless, careful = (
        FalccClassifier("sex", favorable=favorable, **options).fit(*skewed(5000, 2, shift=-2.5))
        for favorable in (None, True)
    )
    # The promise is exact on the rows that were learned from, and holds within chance on others.
    seen, _ = skewed(5000, 2, shift=-2.5)
    least = rates_by(booster.predict(seen.iloc[:, 1:]), seen.sex).min()
    assert rates_by(careful.predict(seen), seen.sex).min() >= least
    by_chance = (before.F * (1 - before.F) / seen.sex.value_counts().min()) ** 0.5
    assert before.F - by_chance > rates_by(careless.predict(fresh), fresh.sex).F
    assert rates_by(careful.predict(fresh), fresh.sex).min() >= before.F - by_chance
    women = careful.summary_.groups[0]
    assert women.compared_rates[1] == pytest.approx(before.F, abs=0.02)
    assert "under HistGradientBoostingClassifier as given" in str(careful.summary_)


def test_wrapping_keeps_the_approval_rate_of_the_model():
    (X, y), (fresh, _) = loans(3000), loans(20_000, seed=1)
    columns = ["income", "debt_ratio"]
    strict = HistGradientBoostingClassifier(max_iter=20, class_weight={0: 4, 1: 1})
    own_rate = strict.fit(X[columns], y).predict(fresh[columns]).mean()
    wrapped = learned(*loans(4000, seed=2), "sex", pool=[strict])
    assert own_rate < 0.3
    assert wrapped.predict(fresh).mean() == pytest.approx(own_rate, abs=0.015)
