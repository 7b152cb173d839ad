"""In a blind model, fairness may weaken what the outcomes support, and may do nothing else."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import falcc_db
from falcc_db import FalccClassifier, OptionError
from falcc_db.training.learners.learner import Learner
from tests.formats.pinned import path_of
from tests.support import learned, sweep
from tests.training.tables import ratio_by, skewed


def lending(rows, seed, kind="text", table=0):
    """Men earn more and have other jobs. The district reveals sex, and says nothing of repaying."""
    design, random = np.random.default_rng(table), np.random.default_rng([table, seed])
    is_man = random.random(rows) < design.uniform(0.4, 0.7)
    place = design.uniform(1, 2.5) * is_man + random.normal(size=rows)
    districts = {"number": place, "text": np.where(place > 0.8, "north", "south")}
    districts["many"] = np.char.add("d", (4 * place.clip(-1.5, 3.5)).round().astype(str))
    job = (random.random(rows) < 0.3 + 0.4 * is_man) + random.integers(0, 3, rows)
    X = pd.DataFrame(
        {
            "sex": np.where(is_man, "M", "F"),
            "income": random.normal(design.uniform(0.5, 1.2) * is_man, 1),
            "debt": random.normal(size=rows),
            "job": np.array([*"abcd"])[job],
            "district": districts[kind],
        }
    )
    merit = design.uniform(0.7, 1.5) * X.income - design.uniform(0.7, 1.5) * X.debt + 0.5 * job
    return X, random.random(rows) < expit(merit - 1)


def changed_by_shuffling(model, X):
    shuffled = X.assign(district=np.random.default_rng(0).permutation(X.district))
    return np.mean(model.predict(X) != model.predict(shuffled))


@cache
def measured():
    X, y = lending(3000, 0)
    X.loc[:29, "sex"] = "X"
    return FalccClassifier("sex", favorable=True, blind=True).fit(X, y)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("table", "kind"), sweep(list(enumerate(["number", "text", "many"] * 3)), quick=[0, 1, 2])
)
def test_shuffling_a_pure_proxy_changes_almost_no_decision(table, kind):
    model = learned(
        *lending(1500 + 500 * table, 0, kind, table), "sex", blind=True, on_unknown="decide"
    )
    assert changed_by_shuffling(model, lending(5000, 1, kind, table)[0]) < 0.02


@pytest.mark.thorough
@pytest.mark.parametrize("weight", [0.5, 1])
def test_a_column_without_points_is_not_read_and_no_answer_changes(monkeypatch, weight):
    (X, y), fresh = lending(2000, 0), lending(500, 1)[0]
    model = learned(X, y, "sex", blind=True, accuracy_weight=weight)
    monkeypatch.setattr(Learner, "_stored_regions", lambda self, _: self.regions)
    as_trained = learned(X, y, "sex", blind=True, accuracy_weight=weight)
    assert "district" in [column.name for column in as_trained.model_.columns]
    assert len(model.model_.regions) > 1
    answers = ["falcc_prediction", "falcc_probability"]
    for rows in (fresh.assign(district=None), fresh.drop(columns="district")):
        assert model.decide(rows)[answers].equals(as_trained.decide(fresh)[answers])


def test_a_proxy_of_past_unfairness_is_dropped():
    X, y = skewed(4000, 0)
    X["district"] = 2 * (X.sex == "M") + np.random.default_rng(1).normal(size=len(X))
    assert changed_by_shuffling(learned(X, y, "sex", blind=True), X) < 0.02


@pytest.mark.thorough
def test_allow_proxies_lets_the_proxy_even_out_the_groups():
    model = learned(*lending(3000, 0), "sex", blind=True, allow_proxies=True)
    assert changed_by_shuffling(model, lending(5000, 1)[0]) > 0.03


@pytest.mark.thorough
def test_each_column_keeps_the_share_of_its_plain_points_that_the_summary_gives():
    X, y = lending(3000, 0)
    X.loc[:29, "sex"] = "X"
    plain = learned(
        X, y, "sex", favorable=True, blind=True, accuracy_weight=1, min_impact_ratio=None
    )
    fair, fresh = measured(), lending(4000, 1)[0]
    kept = dict(fair.summary_.kept)
    assert 0 <= kept["income"] < 0.9 < kept["debt"] <= 1
    for name in ("income", "debt", "job", "district"):
        other = fresh.assign(**{name: fresh[name].to_numpy()[::-1]})
        before, after = (
            m.decision_function(other) - m.decision_function(fresh) for m in (plain, fair)
        )
        assert after == pytest.approx(kept.get(name, 0) * before, abs=5)
    assert (
        ratio_by(fair.predict(fresh), fresh.sex) > ratio_by(plain.predict(fresh), fresh.sex) + 0.1
    )


def test_every_region_has_the_same_cutoff_and_the_same_probabilities():
    model = measured().model_
    assert len(model.regions) > 1
    assert len(model.pool) == 1


@pytest.mark.thorough
def test_the_summary_and_the_document_show_the_changes_and_the_outcomes_by_group(conn):
    summary = measured().summary_
    women, men, few = (next(g for g in summary.groups if g.group == f"sex={s}") for s in "FMX")
    X, y = lending(20_000, 1)
    assert women.actual == pytest.approx(y[X.sex == "F"].mean(), abs=0.07)
    chances = measured().predict_proba(X)[:, 1]
    assert men.predicted == pytest.approx(chances[X.sex == "M"].mean(), abs=0.05)
    assert (few.predicted, few.actual) == (None, None)
    falcc_db.deploy(conn, measured())
    for text in (str(summary), falcc_db.document(conn)):
        assert f"{dict(summary.kept)['income']:.0%}" in text.split("that fairness kept", 1)[1]
        outcomes = text.split("predicted to be", 1)[1].split("</table>")[0].split("\n\ncolumn")[0]
        assert f"{women.predicted:.1%}" in outcomes
        assert f"{women.actual:.1%}" in outcomes
        assert "sex=X" not in outcomes


@pytest.mark.thorough
def test_a_floor_that_only_proxies_could_meet_is_said_to_be_missed():
    X, y = lending(2000, 0, table=1)
    model = FalccClassifier("sex", favorable=True, blind=True, approval_rate=0.3)
    model.fit(X[["sex", "income", "district"]], y)
    assert "could not raise it to 0.8 without proxies" in " ".join(model.summary_.warnings)


@pytest.mark.parametrize("pool", ["adaboost", "adafair", [LogisticRegression()]])
def test_a_pool_that_cannot_be_weakened_asks_for_proxies_or_distilling(pool):
    remedy = "Drop pool" if isinstance(pool, str) else "Add distill"
    with pytest.raises(OptionError, match=f"{remedy}.*allow_proxies"):
        FalccClassifier("sex", blind=True, pool=pool).fit(*lending(200, 0))


@pytest.mark.thorough
def test_a_distilled_model_uses_no_proxy():
    model = learned(*lending(2000, 0), "sex", blind=True, pool=[LogisticRegression()], distill=True)
    assert changed_by_shuffling(model, lending(5000, 1)[0]) < 0.02


@pytest.mark.parametrize(("name", "allowed"), [("blind", True), ("default", False)])
def test_a_blind_model_of_an_earlier_release_was_free_to_use_proxies(name, allowed):
    assert falcc_db.load(path_of(2, f"{name}.json")).allow_proxies is allowed
