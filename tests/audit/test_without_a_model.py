"""Audits of decisions that no model made."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.datasets import make_loans
from tests.audit import building
from tests.audit.building import DEBT_ALONE, built, people, store

LOANS = make_loans(4000)
ASKED = {"decision": "approved", "sensitive": "sex", "favorable": True}


def audit_of(rows, **options):
    return building.audit_of(rows, **ASKED | options)


def rates_of(found):
    return found.overall.set_index("group_name").rate.dropna().to_dict()


@pytest.mark.thorough
def test_the_command_finds_the_hidden_bias_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOANS.to_csv("decisions.csv", index=False)
    line = "audit decisions.csv --decision approved --sensitive sex --favorable true --html r.html"
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 0, result.output
    assert result.stdout.splitlines()[0].endswith("4,000 rows of decisions.csv: FAIL")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["decisions.csv", "r.html"]
    assert "Verdict: fail" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_it_says_which_of_several_decisions_count_against_a_person():
    rows = LOANS[:300].assign(approved=np.resize(["yes", "no", "withdrawn"], 300))
    rows.loc[0, "approved"] = "deceased"
    said = "all count as unfavourable: no, withdrawn, rare ones."
    assert said in str(audit_of(rows[["sex", "approved"]], favorable="yes"))
    assert "count as unfavourable" not in str(audit_of(LOANS[["sex", "approved"]][:300]))


def test_a_column_that_only_a_few_of_the_approved_have_is_no_control():
    rows = LOANS[["sex", "approved", "income"]][:2000]
    few = (rows.income % 997).where(rows.index % 20 == 0)
    rows = rows.assign(discount=few.where(rows.approved), arrears=few.where(~rows.approved))
    assert audit_of(rows).basis.controls == ("income", "arrears")


@pytest.mark.thorough
def test_decisions_that_are_even_overall_fail_among_similar_people():
    found = audit_of(LOANS)
    assert set(found.overall.verdict.dropna()) == {"pass"}
    assert (found.impact, found.treatment, found.verdict) == ("pass", "fail", "fail")
    pockets = found.pockets.set_index("condition").sort_index()
    women = LOANS[LOANS.sex == "F"].groupby("area").approved
    assert list(pockets.index) == ["\"area\" = 'city'", "\"area\" = 'country'"]
    assert pockets.people.tolist() == women.size().tolist()
    assert pockets.rate.tolist() == pytest.approx(women.mean().tolist())
    assert (pockets.rate < pockets.expected_rate).tolist() == [True, False]
    assert (found.record, found.version, len(found.drift), len(found.regions)) == (None, None, 0, 0)
    assert str(audit_of(LOANS.sample(frac=1))) == str(found)


@pytest.mark.thorough
def test_a_decision_and_a_group_are_enough():
    found = audit_of(LOANS[["approved", "sex"]])
    assert rates_of(found) == pytest.approx(
        {"(everyone)": LOANS.approved.mean(), **LOANS.groupby("sex").approved.mean()}
    )
    assert found.regions.empty
    assert "Verdict: pass" in found.html()


@pytest.mark.thorough
def test_what_follows_from_the_decision_or_names_a_person_is_no_control():
    rows = LOANS.assign(
        interest=(LOANS.debt_ratio + 3).where(LOANS.approved),
        status=LOANS.approved.map({True: "paid out", False: "closed"}),
        day=pd.Timestamp("2025-01-01") + pd.to_timedelta(LOANS.id % 300, "D"),
        tags=[["a"]] * len(LOANS),
    )
    found = audit_of(rows)
    assert found.basis.controls == ("area", "job", "income", "debt_ratio", "years_employed")
    assert set(found.basis.left_out) == {"interest", "status", "day", "id", "race"}
    assert found.treatment == "fail"


@pytest.mark.thorough
def test_similar_names_the_controls():
    found = audit_of(LOANS, similar="AREA")
    assert list(found.drivers.column) == ["area"]
    men = LOANS[(LOANS.area == "city") & (LOANS.sex == "M")].approved.mean()
    city = found.pockets[found.pockets.condition.str.contains("city")]
    assert city.expected_rate.item() == pytest.approx(men, abs=0.005)


@pytest.mark.thorough
def test_everyone_is_compared_whatever_their_values():
    rows = LOANS.copy()
    rows.loc[:2, "income"], rows.loc[3:5, "income"], rows.loc[6:8, "area"] = np.nan, np.inf, None
    assert audit_of(rows).gaps.overlap.dropna().tolist() == [1]


@pytest.mark.thorough
def test_a_decision_may_have_more_than_two_values():
    rows = pd.DataFrame(
        {
            "sex": ["F"] * 50 + [" f"] * 50 + ["M"] * 100,
            "approved": ["approve", "Refer ", "refer", "decline", ""] * 20
            + ["approve", "APPROVE", "refer", "decline"] * 25,
        }
    )
    found = audit_of(rows, favorable="Approve")
    assert rates_of(found) == pytest.approx({"(everyone)": 70 / 180, " f": 0.25, "M": 0.5})
    shares = found.decisions.query("group_name == 'M'").set_index("decision").share
    assert shares.to_dict() == {"approve": 0.5, "decline": 0.25, "refer": 0.25}
    assert "given refer" in found.html()
    either = audit_of(rows, favorable=["approve", "refer"])
    assert (either.favorable, either.overall.rate[0]) == ("approve or refer", 0.75)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("values", "favorable"),
    [((0, 1), True), ((0.0, 1.0), "1"), (("N", "Y"), "true"), ((2, 7.5), "7.50"), ((1, 0), 0)],
)
def test_the_favourable_value_may_be_written_in_any_way(values, favorable):
    rows = pd.DataFrame({"sex": "F", "approved": [values[0]] * 3 + [values[1]]})
    assert audit_of(rows, favorable=favorable).overall.rate[0] == 0.25


@pytest.mark.thorough
def test_nobody_approved_is_a_rate_of_nothing_and_no_pass():
    found = audit_of(LOANS[:200].assign(approved=False))
    assert (found.overall.rate[0], found.verdict) == (0, "too little data")


@pytest.mark.thorough
def test_outcomes_need_not_be_written_as_the_decisions_are():
    rows = LOANS[:500].assign(
        approved=lambda t: t.approved.map({True: "approve", False: "decline"}),
        defaulted=lambda t: t.debt_ratio > 0.3,
    )
    accuracy = ((rows.approved == "approve") != rows.defaulted).mean()
    found = audit_of(rows, favorable="approve", outcome="defaulted")
    assert (found.good_outcome, found.overall.accuracy[0]) == ("false", pytest.approx(accuracy))
    told = audit_of(rows, favorable="approve", outcome="defaulted", favorable_outcome="yes")
    assert told.overall.accuracy[0] == pytest.approx(1 - accuracy)


@pytest.mark.thorough
def test_ages_are_cut_into_bands():
    rows = LOANS[["approved"]].assign(age=20 + LOANS.id % 50)
    given = audit_of(rows, sensitive="age", bands={"AGE": [62, 40]}).overall.set_index("group_name")
    assert given.people[["under 40", "40 to under 62", "62 and over"]].tolist() == [1600, 1760, 640]
    assert 2 <= audit_of(rows, sensitive="age").overall.verdict.count() <= 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decision": None}, "holds no model .* option decision"),
        ({"sensitive": None}, "option sensitive"),
        ({"decision": "job"}, "True is not a value of 'job'. Give favorable one of: 'clerk'"),
        ({"decision": "job", "favorable": None}, "Which decision is good"),
        ({"decision": "income"}, "over 20 different values"),
        ({"outcome": "job"}, "Which outcome is the good one"),
        ({"similar": "sex"}, "another role"),
        ({"similar": "incme"}, "Did you mean 'income'"),
        ({"bands": {"income": [1]}}, "not among the sensitive"),
        ({"bands": {"sex": [1]}}, "holds text"),
        ({"sensitive": "income", "bands": {"income": []}}, "must be numbers"),
        ({"weight": "job"}, "Give numbers"),
        ({"weight": "years_employed"}, "Every weight must be"),
        ({"reference": "X"}, "reference X is no group"),
        ({"reference": ["F", "M"]}, "only one reference for sex"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(falcc_db.FalccError, match=message):
        audit_of(LOANS[:100], **options)


@pytest.mark.thorough
def test_a_stored_model_is_set_aside_where_it_does_not_fit(conn):
    store(conn, built(DEBT_ALONE))
    rows = people().assign(past=lambda t: t.pay > 4, triage=["1", "0", "refer", "1"] * 100)
    conn.register("whole", rows)
    conn.register("narrow", rows[["sex", "past"]])
    assert falcc_db.audit(conn, "whole", decision="past").version == 1
    assert falcc_db.audit(conn, "whole", decision="past", similar="age").version is None
    assert falcc_db.audit(conn, "whole", decision="triage", favorable=1).overall.rate[0] == 0.5
    narrow = falcc_db.audit(conn, "narrow", decision="past")
    assert (narrow.version, narrow.favorable, narrow.attributes) == (None, "true", ("sex",))
    with pytest.raises(falcc_db.DataError, match="'debt' is missing"):
        falcc_db.audit(conn, "narrow", decision="past", version=1)


@pytest.mark.thorough
@pytest.mark.parametrize("written", ["strftime(day, '%Y-%m-%d')", "strftime(day, '%Y%m%d')::INT"])
def test_days_that_are_not_dates_are_refused_as_segments(conn, written):
    conn.from_df(make_loans(400)).create("loans")
    days = "SELECT *, DATE '2021-01-01' + 4 * id::INT AS day FROM loans"
    conn.execute(f"CREATE VIEW t AS SELECT sex, approved, {written} AS applied FROM ({days})")
    conn.execute(f"CREATE VIEW m AS SELECT *, strftime(day, '%Y-%m') AS applied FROM ({days})")
    options = {"decision": "approved", "sensitive": "sex", "favorable": True, "by": "applied"}
    with pytest.raises(falcc_db.DataError, match="holds days as text or numbers"):
        falcc_db.audit(conn, "t", **options)
    assert falcc_db.audit(conn, "m", **options).rates.segment.nunique() > 31
