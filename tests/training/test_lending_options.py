"""The options that a lender leans on do what they say."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db import FalccClassifier, OptionError
from tests.support import learned, loans, sweep

POOLS = sweep([{"pool": ["grade"]}, {"blind": True}, {}], quick=[0])


def graded(**options):
    """Each sex has a fifth of its people in each of five grades."""
    X = pd.DataFrame({"sex": ["f", "m"] * 500, "grade": np.arange(1_000) % 5 + 1})
    y = np.random.default_rng(0).random(len(X)) < X.grade.to_numpy() / 6
    return FalccClassifier("sex", favorable=True, **options).fit(X, y), X


@pytest.mark.parametrize("options", POOLS)
def test_a_coarse_score_takes_the_nearest_rate_and_favours_no_group_to_come_nearer(options):
    model, X = graded(approval_rate=0.45, **options)
    assert model.predict(X).tolist() == (X.grade > 3).tolist()
    assert "within reach of this model's scores is 40.0%" in model.summary_.warnings[0]


@pytest.mark.thorough
@pytest.mark.parametrize("options", POOLS)
def test_a_rate_that_is_far_out_of_reach_stops_training(options):
    with pytest.raises(OptionError, match=r"approval_rate=0\.05 cannot be met"):
        graded(approval_rate=0.05, **options)


@pytest.mark.thorough
def test_the_plain_risk_model_needs_no_sensitive_column():
    X, y = loans(1_000)
    conn, history = duckdb.connect(), X.assign(approved=y)
    conn.register("history", history.drop(columns=["sex", "race"]))
    conn.register("people", history)
    options = {"label": "approved", "favorable": True, "name": "risk"}
    with pytest.raises(OptionError, match="accuracy_weight=1, needs neither"):
        falcc_db.train(conn, "history", **options)
    model = falcc_db.train(conn, "history", accuracy_weight=1, **options)
    assert model.summary_.model.auc > model.summary_.unconstrained.auc - 0.02
    assert model.summary_.model.impact_ratio is None
    assert "risk_probability is the probability" in str(falcc_db.deploy(conn, name="risk"))
    in_sql = conn.sql("SELECT risk_probability(*) AS p FROM history").df().p
    assert in_sql.tolist() == model.predict_proba(X)[:, 1].tolist()
    assert len(conn.sql("FROM risk_explain('history')").df()) == len(falcc_db.explain(model, X))
    assert len(conn.sql("FROM risk_drift('history')").df()) > len(model.model_.features)
    audit = falcc_db.audit(conn, "people", name="risk", sensitive=["sex"])
    assert set(audit.gaps.group_name) == {"F", "M"}
    for needs_groups in (falcc_db.audit, falcc_db.alternatives):
        with pytest.raises(OptionError, match="sensitive"):
            needs_groups(conn, "people", name="risk")
    totals = conn.sql("FROM risk_audit('people')").df()
    assert set(totals.group_name) == {"(everyone)"}
    assert "pass" not in set(totals.verdict)
    assert "Fairness was measured by no column." in falcc_db.document(conn, name="risk")


@pytest.mark.thorough
def test_one_rule_says_which_groups_count_in_the_bias_the_ratio_and_the_rates():
    X, y = loans(2_000)
    sizes = {"a": 925, "b": 925, "eleven": 55, "nineteen": 95}
    X = X.drop(columns=["sex", "race"]).assign(origin=np.repeat([*sizes], [*sizes.values()]))
    summary = FalccClassifier("origin", favorable=True).fit(X, y).summary_
    shown = [each for each in summary.groups if each.rates]
    assert [each.group for each in shown] == ["origin=a", "origin=b"]
    low, high = sorted(each.rates[1] for each in shown)
    assert summary.model.impact_ratio == pytest.approx(low / high)
    assert summary.model.global_bias == pytest.approx((high - low) / 2)


def borrowers():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"sex": ["f", "m"] * 400, "dti": random.beta(2, 5, 800)})
    X["income"] = random.normal(50_000, 25_000, 800)
    return X, random.random(800) < 0.4 - X.dti.to_numpy() + X.income.to_numpy() / 120_000


@pytest.mark.thorough
def test_declared_bounds_say_which_numbers_have_a_basis(tmp_path):
    X, y = borrowers()
    bounds = {"DTI": (0, 0.65), "income": (0, None)}
    FalccClassifier("sex", bounds=bounds).fit(X, y).save(tmp_path / "model.json")
    model, conn = falcc_db.load(tmp_path / "model.json"), duckdb.connect()
    new = pd.DataFrame({"dti": [0, 0.65, 0.66, 3.5, 0.3], "income": [0, 9e9, 1, 1, -40_000]})
    conn.register("new", new := new.assign(sex="f"))
    statuses = ["ok", "ok", *["dti: out of range"] * 2, "income: out of range"]
    assert model.decide(new).falcc_status.tolist() == statuses
    falcc_db.deploy(conn, model)
    assert sorted(conn.sql("FROM falcc_score('new')").df().falcc_status) == sorted(statuses)
    assert model.summary_.rows == np.sum((X.dti <= 0.65) & (X.income >= 0))
    assert f"{np.sum(X.dti > 0.65)} with dti outside its bounds" in str(model.summary_)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ({"dti": (0.65, 0)}, "a lower and a higher number"),
        ({"dti": (0, np.nan)}, "a lower and a higher number"),
        ({"dti": 0.65}, "a lower and a higher number"),
        ({"dti": (5, 65)}, "Check the unit"),
        ({"sex": (0, 1)}, "does not read as a range of numbers"),
        ({"debt": (0, 1)}, "debt"),
    ],
)
def test_bounds_that_cannot_be_meant_are_refused(bounds, message):
    with pytest.raises(falcc_db.FalccError, match=message):
        learned(*borrowers(), "sex", bounds=bounds)


def test_the_summary_says_when_a_special_code_widens_the_bounds():
    options = {"bounds": {"dti": (0, 0.65)}, "special_codes": {"dti": [-9]}}
    X, y = borrowers()
    profile = falcc_db.dry_run(X.assign(y=y), label="y", sensitive="sex", **options)
    assert "the bounds of dti widen to -9 to 0.65." in str(profile)
