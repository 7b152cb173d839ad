"""Tables in which one person has many rows."""

import numpy as np
import pandas as pd
import pytest

from falcc_db import DataError
from falcc_db.datasets import make_loans
from tests.training.intake_support import (
    every_route,
    features,
    one_route_then_all,
    taken_in,
    trained,
)


def panel(people=300, rows=12):
    """The outcome is a coin's toss for each person, so only knowing the person can predict it."""
    table, random = make_loans(people * rows).drop(columns="race"), np.random.default_rng(3)
    person = random.permutation(np.arange(people).repeat(rows))
    return table.assign(
        sex=random.choice(["F", "M"], people)[person],
        approved=(random.random(people) < 0.5)[person],
        email=[f"p{number}@example.org" for number in person],
    )


def people_found(route, table, **options):
    return len(set(taken_in(route, table, **options)[0].person_of))


@pytest.mark.thorough
@one_route_then_all
def test_no_address_is_stored_and_accuracy_is_honest(route):
    model = trained(route, panel())
    assert "@" not in model.record.to_json()
    assert model.summary_.model.accuracy < 0.65
    assert "Rows with the same email count as one person: 300 people" in str(model.summary_)


@every_route
@pytest.mark.parametrize("options", [{}, {"person": "email"}], ids=str)
@pytest.mark.parametrize("exclude", [[], ["email"]], ids=str)
def test_no_person_is_on_both_sides_of_a_split(route, options, exclude):
    sample, _ = taken_in(route, panel(), exclude=exclude, **options)
    fitting, held_out = (set(part.person_of) for part in sample.split(0.2, seed=0))
    assert (len(fitting), len(held_out), fitting & held_out) == (240, 60, set())
    for fit_on, predict in sample.folds(3, seed=0):
        assert not set(sample.person_of[fit_on]) & set(sample.person_of[predict])


@pytest.mark.thorough
@every_route
@pytest.mark.parametrize("form", ["code", "number", "amount"])
def test_people_are_found_whatever_the_column_is_called(route, form):
    table = panel()
    number = table.pop("email").str.extract(r"(\d+)")[0].astype(int)
    amounts = np.random.default_rng(0).lognormal(10, 1, 300).round(2)
    table["x"] = {"code": "K" + number.astype(str), "number": number, "amount": amounts[number]}[
        form
    ]
    assert people_found(route, table) == 300
    assert ("x" in features(route, table)) == (form == "amount")


@pytest.mark.parametrize("has_email", [True, False])
@pytest.mark.parametrize("spread", ["even", "bell"])
def test_a_whole_amount_that_each_person_keeps_is_learned_from(spread, has_email):
    table, random = panel(people=3000, rows=3), np.random.default_rng(0)
    amounts = {"even": random.uniform(2e4, 9e4, 3000), "bell": random.lognormal(10, 0.4, 3000)}
    table["income"] = amounts[spread].round()[pd.factorize(table.email)[0]]
    table["approved"] |= table.income > table.income.quantile(0.7)
    sample, _ = taken_in("frame", table if has_email else table.drop(columns="email"))
    assert "income" in {column.name for column in sample.features}
    assert len(set(sample.person_of)) == pytest.approx(3000, abs=0 if has_email else 100)


def test_rows_with_a_placeholder_or_no_identifier_are_people_of_their_own():
    table = pd.concat([panel(), make_loans(400, 1).assign(email=["unknown", None] * 200)])
    assert people_found("frame", table) == 700


def test_long_whole_numbers_tell_people_apart():
    table = make_loans(200).assign(id=lambda rows: 2**60 + rows.id // 2)
    assert people_found("table", table, person="id") == 101


@every_route
def test_one_persons_rows_make_nothing_known(route):
    table = panel()
    theirs = table.email == table.email[0]
    table.loc[theirs, ["job", "debt_ratio", "income"]] = "astronaut", np.nan, 7e8
    table.loc[theirs, "sex"] = "X"
    sample, _ = taken_in(route, table)
    found = {column.name: column for column in sample.features}
    assert "astronaut" not in found["job"].categories
    assert not found["debt_ratio"].has_missing
    assert found["income"].bounds[1] < 1e7
    assert sample.groups.names[:-1] == ["sex=F", "sex=M"]


@pytest.mark.thorough
def test_no_stored_figure_is_one_persons_value():
    table = make_loans(60).drop(columns="race").loc[np.arange(60).repeat(15)]
    model = trained("frame", table, n_regions=12)
    stored = model.record.to_json()
    assert [income for income in set(table.income) if repr(income) in stored] == []
    regions = model.decide(table.drop_duplicates()).falcc_region
    assert regions.value_counts().min() >= 10


@pytest.mark.parametrize("sensitive", ["sex", "band", "age"])
def test_a_column_that_merely_gives_away_the_group_is_no_person(sensitive):
    table, random = make_loans(1500), np.random.default_rng(1)
    age = random.integers(18, 90, 1500)
    table = table.assign(age=age, band=age >= 40, months=12 * age)
    table["title"] = table.sex + random.integers(0, 15, 1500).astype(str)
    assert people_found("frame", table.sort_values(sensitive), sensitive=sensitive) == 1500


def test_many_rows_of_a_few_people_are_too_few():
    with pytest.raises(DataError, match="Too few people"):
        taken_in("frame", panel(people=12), person="email")
