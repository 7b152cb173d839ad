"""Awkward tables give the same, right answer on every route."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db import DataError, FalccClassifier
from falcc_db.datasets import make_loans
from falcc_db.files import read_file
from falcc_db.training.evaluation import alternatives
from tests.audit.building import serve
from tests.support import learned, public_file
from tests.training.intake_support import every_route, features, taken_in, trained
from tests.training.test_people import panel

ROWS = 2000
LOANS = make_loans(ROWS).drop(columns=["id", "race"])


@every_route
@pytest.mark.parametrize("name", ["member_nbr", "x"])
@pytest.mark.parametrize("has_email", [True, False])
def test_a_number_that_only_tells_who_someone_is_is_not_learned_from(route, name, has_email):
    table = panel(people=600, rows=4)
    numbers = np.random.default_rng(1).integers(10**7, 10**8, 600)
    table[name] = numbers[pd.factorize(table.email)[0]]
    assert name not in features(route, table if has_email else table.drop(columns="email"))


@every_route
@pytest.mark.parametrize("form", ["p{}@example.org", "K{}"])
@pytest.mark.parametrize("are_alike", [True, False])
def test_no_value_of_a_few_frequent_people_is_stored(route, form, are_alike):
    table = make_loans(3200).drop(columns=["id", "race"])
    who = np.where(table.index < 200, table.index % 8, table.index)
    table = table.assign(x=list(map(form.format, who)))
    table["sex"] = table.sex[who].to_numpy() if are_alike else table.sex
    assert "x" not in features(route, table)


@every_route
def test_a_blank_label_is_missing(route):
    table = LOANS.assign(approved=np.where(LOANS.approved, "yes", "no"))
    table.loc[:99, "approved"] = ["", "N/A"] * 50
    assert taken_in(route, table)[0].label.values == ("no", "yes")


@pytest.mark.thorough
def test_a_blank_is_missing_in_a_frame_and_in_its_file(tmp_path):
    model = trained(
        "table",
        LOANS.assign(
            job=LOANS.job.mask(~LOANS.approved & (LOANS.index % 3 > 0)).mask(LOANS.index % 20 == 0)
        ),
    )
    expected = model.decide(LOANS.assign(job=None))
    assert (
        expected.falcc_prediction != model.decide(LOANS.assign(job="new")).falcc_prediction
    ).any()
    for blank in ("", " ", "N/A", "null", "NA"):
        LOANS.assign(job=blank).to_csv(tmp_path / "rows.csv", index=False)
        for rows in (LOANS.assign(job=blank), read_file(tmp_path / "rows.csv", model)):
            pd.testing.assert_frame_equal(model.decide(rows), expected)


def untidy_groups():
    table, place = LOANS.assign(age=20 + LOANS.index % 50), LOANS.index % 10
    table["sex"] = table.sex.mask(place < 4, table.sex.map({"F": "Female", "M": "Male"}))
    table.loc[place == 8, ["sex", "age"]] = "Unknown", 8888
    table.loc[place == 9, "sex"] = "Sex Not Available"
    return table


def people_by_group(rates):
    rates = rates[rates.attribute.isin(["sex", "age"])]
    return rates.groupby(["attribute", "group_name"]).people.max().to_dict()


@pytest.mark.thorough
def test_spellings_and_unknown_groups_are_alike_on_every_route(tmp_path):
    table, named = untidy_groups(), {"sensitive": ["sex", "age"], "bands": {"age": [40]}}
    table.to_csv(tmp_path / "rows.csv", index=False)
    is_stated = LOANS.index % 10 < 8
    expected = {
        ("sex", "(unknown)"): ROWS / 5,
        ("age", "(unknown)"): ROWS / 10,
        ("age", "under 40"): np.sum(table.age < 40),
        ("age", "40 and over"): table.age.between(40, 120).sum(),
    }
    model = trained("frame", table, favorable=True, min_impact_ratio=None, **named)
    sexes = model.model_.groups.columns[0].categories
    expected |= {("sex", sex): np.sum(is_stated & (LOANS.sex == sex[0])) for sex in sexes}
    assert len(sexes) == 2
    with duckdb.connect() as conn:
        conn.from_df(table).create("t")
        serve(conn, model)
        found = [
            falcc_db.audit(table, decision="approved", **named).overall,
            falcc_db.audit(tmp_path / "rows.csv", decision="approved", **named).overall,
            conn.sql("FROM falcc_audit('t')").df(),
        ]
    for rates in found:
        assert people_by_group(rates) == expected


@pytest.mark.thorough
@pytest.mark.parametrize("codes", [(998, 999), (7777, 8888)])
def test_codes_in_a_score_are_no_scores(codes):
    random = np.random.default_rng(0)
    score = (random.normal(640, 60, ROWS) + 60 * LOANS.approved).clip(300, 850).round()
    is_coded = (LOANS.sex == "F") & (LOANS.index % 4 == 0)
    coded = LOANS.assign(score=score.mask(is_coded, random.choice(codes, ROWS)))
    blank = LOANS.assign(score=score.mask(is_coded))
    ours, right = (falcc_db.audit(t, score="score", sensitive="sex") for t in (coded, blank))
    pd.testing.assert_frame_equal(ours.scores, right.scores)
    assert f"no score: {codes[0]}, {codes[1]}." in " ".join(ours.notes)
    model = learned(coded.drop(columns="approved"), coded.approved, "sex", n_regions=1)
    best, code = (model.predict(coded.assign(score=each)).mean() for each in (850, codes[1]))
    assert code < best - 0.2


@pytest.mark.thorough
def test_codes_get_drift_bins_of_their_own():
    table = LOANS.assign(years_employed=LOANS.years_employed.mask(LOANS.index < 60, -8))
    table.loc[:29, "years_employed"] = -9
    model = trained("frame", table, special_codes={"years_employed": [-9, -8]}).model_
    (found,) = (each for each in model.baseline.columns if each.column == "years_employed")
    assert [found.shares[found.edges.index(code)] for code in (-9, -8)] == [0.015, 0.015]


@pytest.mark.thorough
def test_a_blind_model_reads_no_age_marital_status_or_citizenship():
    table = pd.read_csv(public_file("raw/german_credit.csv"))
    table = table.rename(columns={"class-label": "approved"})
    restricted = {"age", "marital-status", "foreign-worker"}
    assert restricted <= set(features("frame", table))
    assert restricted & set(features("table", table, blind=True, include="age")) == {"age"}


@pytest.mark.thorough
def test_nobody_without_a_score_is_told_that_it_is_low():
    table = pd.read_parquet(public_file("large/heloc.parquet")).head(4000)
    X, y = table.drop(columns="RiskPerformance"), table.RiskPerformance
    X["sex"] = np.resize(["F", "M"], len(X))
    good = y[X.ExternalRiskEstimate > 85].mode()[0]
    model = FalccClassifier("sex", favorable=good, n_regions=1, min_impact_ratio=None).fit(X, y)
    notices = falcc_db.explain(model, X).map(str).agg("|".join, axis="columns")
    for name in X.columns.drop("sex"):
        assert not notices[X[name] < 0].str.contains(rf"\b{name}: (?:low|high)").any()
    assert notices.str.contains("ExternalRiskEstimate: low").any()


@pytest.mark.thorough
def test_a_mortgage_register_takes_one_message(conn, tmp_path):
    table = pd.read_csv(public_file("raw/hmda_register.csv"), dtype=str, keep_default_na=False)
    table = table[table.action_taken.isin(["1", "2", "3"])]
    table["approved"], path = table.pop("action_taken") != "3", tmp_path / "register.csv"
    table.to_csv(path, index=False)
    options = {"label": "approved", "sensitive": ["derived_race"], "n_regions": 1}
    with pytest.raises(DataError, match="filled only where") as refusal:
        falcc_db.train(conn, path, **options)
    named = [name for name in table if repr(name) in str(refusal.value)]
    model = falcc_db.train(conn, path, exclude=named, **options)
    assert "debt_to_income_ratio (" not in " ".join(model.summary_.notes)
    controls = {"sensitive": "derived_race", "similar": ["debt_to_income_ratio"]}
    found = falcc_db.audit(path, decision="approved", **controls)
    assert "Race Not Available" not in set(found.overall.group_name)


@pytest.mark.thorough
def test_people_of_unknown_group_are_not_the_reference_in_training():
    table = untidy_groups()
    table.loc[table.index % 10 >= 8, "income"] *= 3
    options = {"favorable": True, "blind": True, "accuracy_weight": 1, "min_impact_ratio": None}
    table["approved"] = table.income > table.income.median()
    summary = trained("frame", table, **options).summary_
    rates = {each.group: each.rates[1] for each in summary.groups}
    known = [rate for group, rate in rates.items() if group != "sex=NULL"]
    assert summary.model.impact_ratio == pytest.approx(min(known) / max(known))


@pytest.mark.thorough
def test_a_blind_alternative_leaves_out_what_a_blind_model_would():
    table = LOANS.assign(age=20 + LOANS.index % 50)
    model = trained("frame", table, favorable=True, min_impact_ratio=None)
    sample, options = taken_in("frame", table)[0], model.checked_options()
    for each in alternatives._candidates(options, sample, model.model_, 0.5, ()):
        assert "age" in each.without or not each.changes.get("blind")
