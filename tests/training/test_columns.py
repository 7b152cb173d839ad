"""The table as it is."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from falcc_db import FalccClassifier
from falcc_db.profile.columns import Unusable, describe_feature, describe_sensitive
from falcc_db.profile.given import Roles, RowFacts, TableFacts
from tests.support import learned, loans, sweep

RANDOM = np.random.default_rng(0)


def describe(values, outcomes=None, sensitive=False):
    outcomes = np.arange(len(values)) % 2 if outcomes is None else np.array(outcomes)
    rows = RowFacts(outcomes, np.arange(len(values)), np.ones(len(values)))
    series = pd.Series(values, name="c")
    return (describe_sensitive if sensitive else describe_feature)(
        series, rows, TableFacts(), Roles()
    )


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([f"person {n}" for n in range(500)], "near-unique text"),
        ([None] * 50, "empty"),
        ([[1]] * 50, "not numbers"),
    ],
)
def test_columns_that_are_left_out(values, reason):
    with pytest.raises(Unusable, match=reason):
        describe(values)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (RANDOM.permutation(np.arange(20_000, 120_000))[:500], "number"),
        (np.sort(RANDOM.lognormal(10, 1, 500)), "number"),
        ([Decimal("1.50"), Decimal("2.25"), None] * 10, "number"),
        (pd.array([1, None, 3] * 10), "number"),
        ([True, False, None] * 10, "boolean"),
        ([datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in range(500)], "date"),
        (pd.date_range("2020", periods=50, tz="Asia/Tokyo"), "date"),
        (pd.Categorical(["a", "b"] * 20), "text"),
    ],
)
def test_columns_that_are_kept(values, kind):
    assert describe(values)[0].kind == kind


def test_no_category_of_under_ten_people_is_stored():
    column, _ = describe(["common"] * 30 + ["ten"] * 10 + ["nine"] * 9)
    assert column.categories == ("common", "ten")


def test_spellings_of_one_value_are_merged():
    column, note = describe(["Ärztin"] * 30 + ["ÄRZTIN "] * 20 + ["ärztin"] * 3)
    assert column.categories == ("Ärztin",)
    assert "'ÄRZTIN ' and 'Ärztin'" in note


def test_spellings_with_plainly_different_outcomes_stay_apart():
    grades, outcomes = ["a"] * 30 + ["A"] * 20, [0] * 30 + [1] * 20
    column, _ = describe(grades, outcomes)
    assert (column.categories, column.spellings) == (("a", "A"), {})
    assert describe(grades, outcomes, sensitive=True)[0].categories == ("a",)


def test_the_summary_says_what_was_left_out():
    X, y = loans(400)
    X = X.drop(columns="race").assign(id=range(400), email=[f"{n}@x" for n in range(400)])
    X.loc[:2, "income"] = np.inf
    model = FalccClassifier("sex").fit(X, y.astype(object).where(np.arange(400) != 9))
    assert "Left out: id (an identifier), email (an identifier)." in model.summary_.notes
    assert "Rows left out: 3 with an infinite income." in model.summary_.notes
    assert "income" in {column.name for column in model.model_.features}
    assert "@x" not in model.record.to_json()


@pytest.mark.thorough
def test_very_many_categories_are_learned():
    codes = RANDOM.integers(0, 300, 9000)
    X = pd.DataFrame({"sex": RANDOM.choice(["F", "M"], 9000), "branch": [f"b{c}" for c in codes]})
    assert FalccClassifier("sex").fit(X, codes % 2).summary_.model.accuracy > 0.95


@pytest.mark.thorough
def test_a_few_wild_values_do_not_spoil_a_column():
    X, y = loans(2000)
    X.loc[:4, "income"] = 999_999_999
    assert learned(X, y, "sex").score(*loans(2000, seed=1)) > 0.72


@pytest.mark.thorough
@pytest.mark.parametrize(
    "labels",
    sweep(
        [
            pd.Series(["good", "bad"]),
            pd.Series([2, 10], dtype="int16"),
            pd.Series([0.5, -1.0]),
            pd.Series([True, False]),
            pd.Series([Decimal("1.50"), Decimal("0.00")]),
            pd.Series([datetime.date(2020, 1, 1), datetime.date(1999, 1, 1)]),
        ],
        quick=[0, 4],
    ),
    ids=str,
)
def test_labels_come_back_in_their_own_type(labels):
    X, y = loans(300)
    given = labels[(~y).astype(int)].to_numpy()
    decisions = learned(X, given, "sex").predict(X)
    assert decisions.dtype == given.dtype
    assert {type(value) for value in decisions} == {type(given[0])}
    assert (decisions == given).mean() > 0.65
