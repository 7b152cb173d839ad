"""Reasons are fit for a notice: each has a true direction, none repeats, and none is noise."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.model.factors import Factor
from falcc_db.model.model import Member
from falcc_db.schema.columns import LARGEST, Column
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, Term
from tests.audit.building import DEBT_ALONE, built, people
from tests.audit.test_reasons import explained, one
from tests.support import public_file

DEBT_AND_PAY = Scorer((0.0,), (Term("debt", -1.0), Term("pay", 1.0)))


def notices(conn, model, frame):
    """Each row's wordings, after SQL and Python have agreed on all the columns."""
    explained(conn, model, frame)
    wordings = falcc_db.explain(model, frame).filter(like="wording")
    return [row.dropna().tolist() for _, row in wordings.iterrows()]


def test_a_direction_is_true_of_the_person_and_is_what_cost_them(conn):
    at_both_ends = Split(AtMost("age", 1), -9.0, Split(AtMost("age", 7), 0.0, -9.0))
    model = built(Scorer((at_both_ends,), DEBT_AND_PAY.terms))
    rows = pd.concat([one(debt=9.0, pay=1.0, age=5.0), one(pay=8.0), one(pay=8.0, age=9.0)])
    assert notices(conn, model, rows) == [["debt: high", "pay: low"], ["age: low"], ["age: high"]]


def test_a_value_is_not_called_high_where_only_low_values_cost_points(conn):
    model = built(Scorer((Split(AtMost("pay", 8), -1.0, 1.0),)), compared="all")
    assert notices(conn, model, pd.concat([one(pay=7.0), one(pay=1.0)])) == [["pay"], ["pay: low"]]


def test_categories_codes_and_missing_values_are_named_as_such(conn):
    history = people().assign(job=["clerk", "cook"] * 200, owner=[0.0, 0.0, 1.0, 1.0] * 100)
    features = (
        Column("debt", "number", typical=9.0),
        Column("pay", "number", has_missing=True),
        Column("job", "text", categories=("clerk", "cook")),
        Column("owner", "boolean"),
    )
    tests = [OneOf("pay", (-9.0,)), OneOf("job", ("cook",)), AtMost("owner", 0.5)]
    trees = [Split(AtMost("pay", LARGEST), 0.0, -99.0), *(Split(t, -99.0, 0.0) for t in tests)]
    scorer = Scorer((5.0, *trees), DEBT_ALONE.terms)
    model = built(scorer, history=history, features=features, on_unknown="decide")
    changes = [{"pay": -9.0}, {"pay": np.nan}, {"job": "Cook"}, {"owner": 0.0}]
    changes += [{"debt": np.nan}, {"debt": -np.inf}]
    rows = pd.concat([one(**{"job": "clerk", "owner": 1.0} | change) for change in changes])
    assert [only for (only,) in notices(conn, model, rows)] == [
        *("pay: -9", "pay: missing", "job: cook", "owner: false", "debt: missing", "debt")
    ]


def test_a_group_adds_up_its_columns_and_takes_the_direction_of_the_costliest(conn):
    money = Factor("M", ("debt", "pay", "unread"), "Money", (("high", "You owe 'much' ${x}"),))
    scorer = Scorer((4.0,), (*DEBT_AND_PAY.terms, Term("age", -1.0)))
    model = built(scorer, factors=(money,))
    rows = pd.concat([one(debt=9.0, pay=4.0, age=9.0), one(debt=4.0, pay=0.0, age=1.0)])
    assert notices(conn, model, rows) == [["You owe 'much' ${x}", "age: high"], ["Money: low"]]
    assert explained(conn, model, rows) == [["M", "age"], ["M"]]


@pytest.mark.parametrize(("compared", "mean"), [("approved", 2), ("cutoff", 4), ("all", 4.5)])
def test_each_baseline_is_the_mean_of_its_own_people(compared, mean):
    history = people().assign(debt=np.arange(400.0) % 10)
    (baseline,) = built(DEBT_ALONE, history=history, compared=compared).model_.baseline.for_reasons
    assert baseline.scorers[0].terms == pytest.approx((mean,))


def test_a_person_who_is_above_the_baseline_in_everything_gets_their_weakest_column(conn):
    model = built(DEBT_AND_PAY, compared="all", pool=(Member(0, 7.5, ""),))
    rows = pd.concat([one(debt=4.0, pay=9.0), one(debt=0.0, pay=5.0)])
    assert explained(conn, model, rows) == [["debt"], ["pay"]]


def test_a_column_that_is_only_noise_is_no_reason():
    random = np.random.default_rng(0)
    history = people(600).assign(debt=random.random(600), job=random.choice(list("abcde"), 600))
    noise = Split(OneOf("job", ("a", "b")), -0.03125, 0.0)
    features = (Column("debt", "number"), Column("job", "text", categories=tuple("abcde")))
    model = built(Scorer((0.5, noise), DEBT_ALONE.terms), history=history, features=features)

    def cited(model):
        return set(falcc_db.explain(model, history).filter(like="reason").stack().dropna())

    assert cited(model) == {"debt"}
    baseline = model.model_.baseline
    trusting = replace(baseline, for_reasons=(replace(baseline.for_reasons[0], incidental=()),))
    record = replace(model.record, model=replace(model.model_, baseline=trusting))
    assert cited(falcc_db.FalccClassifier.from_record(record)) == {"debt", "job"}


@pytest.mark.parametrize(
    ("reasons", "message"),
    [
        (["debt"], "columns and wording by code"),
        ({"A": {"wording": "Debts"}}, "has no columns"),
        ({"A": {"columns": ["dept"]}}, "'dept' is missing"),
        ({"A": {"columns": ["debt"], "hihg": "Much"}}, "has the key 'hihg'"),
        ({"A": {"columns": ["debt"], "high": " "}}, "needs one plain text"),
        ({"A": {"columns": ["debt"]}, "B": {"columns": ["DEBT"]}}, "'debt' twice"),
        ({"A": {"columns": ["debt", "sex"]}}, "hide a sensitive column"),
        ({"pay": {"columns": ["debt"]}}, "'pay' would stand for two"),
        ({c: {"columns": c, "low": "Bad"} for c in ("debt", "pay")}, "'Bad' would stand for two"),
    ],
)
def test_reasons_that_would_mislead_are_refused(reasons, message):
    history = people(100)
    with pytest.raises(falcc_db.FalccError, match=message):
        falcc_db.FalccClassifier("sex", reasons=reasons).fit(history, history.debt < history.pay)


@pytest.mark.thorough
def test_the_command_stores_the_wording_with_the_version(tmp_path, monkeypatch, conn):
    monkeypatch.chdir(tmp_path)
    people(200).eval("good = debt < 5").to_csv("people.csv", index=False)
    reasons = {"07": {"columns": ["DEBT", "age"], "high": "Dettes élevées"}}
    (tmp_path / "r.json").write_text(json.dumps(reasons, ensure_ascii=False), encoding="utf-8-sig")
    train = "train people.csv --db m.duckdb --label good --sensitive sex --favorable true"
    train += " --exclude age --reason-baseline all --reasons "
    assert "not JSON" in CliRunner().invoke(main, train + "people.csv").output
    assert CliRunner().invoke(main, train + "r.json").exit_code == 0
    conn.execute("ATTACH 'm.duckdb' (READ_ONLY); USE m")
    model = falcc_db.load_version(conn, 1)
    notice = falcc_db.explain(model, one(debt=9.0)).iloc[0].dropna().tolist()
    assert notice == [False, "07", "high", "Dettes élevées"]
    assert (model.reasons, model.reason_baseline) == (reasons, "all")


@pytest.mark.thorough
def test_no_notice_on_credit_cards_repeats_a_reason_or_misstates_a_direction(conn):
    table = pd.read_csv(public_file("raw/credit_card.csv"), nrows=3000)
    X, y = table.drop(columns="default payment"), table["default payment"]
    patterns = {"late": r"PAY_\d", "balance": "BILL_AMT", "paid": "PAY_AMT"}
    families = {code: list(X.filter(regex=pattern)) for code, pattern in patterns.items()}
    reasons = {code: {"columns": columns} for code, columns in families.items()}
    model = falcc_db.FalccClassifier("SEX", favorable=0, reasons=reasons).fit(X, y)
    cited = explained(conn, model, X)
    assert all(len(set(each)) == len(each) for each in cited)
    assert not {code for each in cited for code in each} & {*np.concatenate([*families.values()])}
    found = falcc_db.explain(model, X)
    middle = X[found.falcc_prediction == 0].median()
    assert (found.falcc_wording_1 == "late: high").sum() > 100
    for rank in "1234":
        for (code, side), rows in X.groupby(
            [found[f"falcc_reason_{rank}"], found[f"falcc_direction_{rank}"]]
        ):
            beyond = (rows - middle)[families.get(code, [code])] * {"high": 1, "low": -1}[side]
            assert (beyond > 0).any(axis=1).all()
