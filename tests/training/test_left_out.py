"""Columns that no decision should rest on: dates, identifiers, protected attributes and leaks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import falcc_db
from falcc_db import DataError, OptionError
from falcc_db.datasets import make_loans
from falcc_db.profile.names import names_protected
from falcc_db.schema.columns import Column
from falcc_db.training.data.intake import about_columns_read
from tests.training.intake_support import (
    every_route,
    features,
    one_route_then_all,
    taken_in,
    trained,
)

ROWS = 2000
LOANS = make_loans(ROWS).drop(columns=["id", "race"])
RANDOM = np.random.default_rng(5)
COUNTER = np.arange(1, ROWS + 1)
DATES = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(RANDOM.integers(0, 700, ROWS), "D"))
SECONDS = (DATES - pd.Timestamp(0)).dt.total_seconds()
FORMATS = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%Y-%m", "%b %Y", "%B %d, %Y", "%Y%m%d", "%FT%TZ"]
DISGUISED_DATES = {
    "typed": DATES,
    **{form: DATES.dt.strftime(form) for form in FORMATS},
    **{f"number {f}": DATES.dt.strftime(f).astype(int) for f in ("%Y%m%d", "%Y%m", "%Y")},
    "quarter": DATES.dt.to_period("Q").astype(str),
    "seconds": SECONDS,
    "milliseconds": SECONDS * 1000,
}
IDENTIFIERS = {
    "a counter": COUNTER,
    "one repeat": np.maximum(COUNTER, 2),
    "shuffled": RANDOM.permutation(5 * ROWS)[:ROWS],
    "a step": RANDOM.permutation(COUNTER * 1000),
    "wide spaces": RANDOM.integers(1, 5000, ROWS).cumsum(),
    "a year prefix": RANDOM.permutation((2021 + COUNTER % 3) * 10**6 + 7 * COUNTER),
    "a prefix and spaces": 2024 * 10**8 + RANDOM.choice(10**8, ROWS, replace=False),
    "some missing": np.where(COUNTER % 50, COUNTER, np.nan),
}
AMOUNTS = {
    "whole": LOANS.income.round(),
    "sorted cents": np.sort(LOANS.income * 100).round(),
    "sorted and even": np.sort(RANDOM.integers(20_000, 120_000, ROWS)),
    "hundreds": (LOANS.income * 50).round(-2),
    "around 2000": RANDOM.normal(2000, 300, ROWS).round(),
    "millions": (LOANS.income * 450).round(),
    "one bonus": RANDOM.choice([0, 2000], ROWS),
    "months": DATES.dt.strftime("%b"),
    "ranges": RANDOM.choice(["10-20", "20-30", "1/2"], ROWS),
}


def notes(route, table, **options):
    return " ".join(taken_in(route, table, **options)[1].notes)


@every_route
@pytest.mark.parametrize("form", DISGUISED_DATES)
def test_a_date_is_left_out(route, form):
    found = notes(route, LOANS.assign(applied=DISGUISED_DATES[form]))
    assert "Left out: applied (a date)." in found
    assert "Derive an age or a duration" in found


def test_a_spreadsheets_day_number_is_a_date_if_it_is_named_so():
    days = SECONDS / 86_400 + 25_569
    table = LOANS.assign(ApplicationDate=days, paid_to_date=days)
    assert "Left out: ApplicationDate (a date)." in notes("frame", table)


@every_route
def test_an_included_date_is_not_followed_far_into_the_future(route):
    low, high = features(route, LOANS.assign(applied=DATES), include="applied")["applied"].bounds
    days = SECONDS / 86_400
    assert low < days.min() < days.max() + 180 < high < days.min() + 3 * 365


@every_route
@pytest.mark.parametrize("form", IDENTIFIERS)
def test_an_identifier_is_left_out(route, form):
    assert "Left out: x (an identifier)." in notes(route, LOANS.assign(x=IDENTIFIERS[form]))


@every_route
@pytest.mark.parametrize("duplicates", [1, 600])
def test_duplicated_rows_do_not_hide_an_identifier(route, duplicates):
    table = LOANS.assign(x=COUNTER, loan_no=RANDOM.integers(10**11, 10**14, ROWS))
    assert not {"x", "loan_no"} & set(features(route, pd.concat([table, table.head(duplicates)])))


@pytest.mark.thorough
@every_route
def test_amounts_are_kept(route):
    assert set(AMOUNTS) <= set(features(route, LOANS.assign(**AMOUNTS)))


def test_protected_names():
    protected = "applicant_sex Gender RAC1P derivedRace SEX race_White ethnicity2 applicantsex "
    protected += "is_female Male RELIGION_CD national-origin countryOfBirth co_applicant_race_1"
    innocent = "essex Sussex trace_id racetrack grace_period embrace unisex sextant white_collar "
    innocent += "MalePctDivorce account_disabled country manager blacklisted income Größe 1"
    assert [name for name in protected.split() if not names_protected(name)] == []
    assert [name for name in innocent.split() if names_protected(name)] == []


@pytest.mark.thorough
@every_route
def test_a_protected_column_is_read_only_on_request(route):
    table = make_loans(ROWS)
    assert "race (named for a protected attribute)" in notes(route, table, blind=True)
    assert {"race", "id"} <= set(features(route, table, blind=True, include=["race", "id"]))


@pytest.mark.thorough
def test_a_fitted_model_does_not_read_a_protected_column_silently():
    table = make_loans(400)
    encoder = make_column_transformer((OneHotEncoder(), ["race"]), (StandardScaler(), ["income"]))
    theirs = make_pipeline(encoder, LogisticRegression())
    pool = [theirs.fit(table[["race", "income"]], table.approved)]
    with pytest.raises(OptionError, match=r"reads 'race'.*would not be blind"):
        trained("frame", table, pool=pool, blind=True, allow_proxies=True)
    assert "reads race" in " ".join(trained("frame", table, pool=pool).summary_.warnings)
    allowed = trained("frame", table, pool=pool, blind=True, allow_proxies=True, include="race")
    assert "race" in {column.name for column in allowed.model_.columns}


def test_age_and_marital_status_are_pointed_out():
    columns = [Column(name, "number") for name in ("wage", "AGE", "account_age", "MARRIAGE")]
    assert about_columns_read(columns) == (
        "The model reads: wage, AGE, account_age, MARRIAGE. "
        "The law may restrict the use of: AGE (age), MARRIAGE (marital status)."
    )


@pytest.mark.thorough
@every_route
@pytest.mark.parametrize(
    "late",
    [
        LOANS.debt_ratio.where(LOANS.approved),
        LOANS.debt_ratio.where(LOANS.approved & (COUNTER % 3 == 0)),
        LOANS.debt_ratio.where(LOANS.approved | (COUNTER < 6)),
        LOANS.income.where(LOANS.approved, 0),
        LOANS.job.where(~LOANS.approved),
        LOANS.job.where(~LOANS.approved, ""),
    ],
    ids=["all", "a third", "with strays", "zero", "text", "blank"],
)
def test_a_column_that_is_filled_for_one_outcome_stops_training(route, late):
    with pytest.raises(DataError, match="'late' is filled only where approved is"):
        trained(route, LOANS.assign(late=late))
    (warning,) = taken_in(route, LOANS.assign(late=late), include="late")[1].warnings
    assert warning.startswith("late ")


@pytest.mark.thorough
@one_route_then_all
def test_a_near_copy_of_the_label_heads_the_summary(route):
    table = LOANS.assign(paid_out=LOANS.approved | (COUNTER % 16 == 0))
    assert str(trained(route, table).summary_).startswith("Warning: paid_out all but copies")
    assert taken_in(route, LOANS)[1].warnings == []


def test_an_amount_that_is_zero_unless_approved_stops_training():
    table = make_loans(600)
    X, y = table.drop(columns="approved"), table.approved
    X["funded"] = (X.income / 3).round(-1).where(y & (X.id % 10 < 7), 0)
    with pytest.raises(DataError, match="'funded' is filled only where approved is true"):
        falcc_db.FalccClassifier("sex").fit(X, y)
