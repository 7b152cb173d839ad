"""The rules by which a profile tells what a column is."""

import numpy as np
import pandas as pd
import pytest

from falcc_db.datasets import make_loans
from falcc_db.profile import Roles, profile_of
from falcc_db.profile.codes import band_middle, codes_in
from falcc_db.schema.reading import read_rows

ROWS = 2000
RANDOM = np.random.default_rng(0)
LOANS = make_loans(ROWS).drop(columns="id")
SCORES = RANDOM.normal(680, 70, ROWS).clip(300, 850).round()
COUNTS = RANDOM.poisson(RANDOM.gamma(2, 6, ROWS))


def profiled(table, sensitive=("sex",), **roles):
    outcomes = table.approved.to_numpy(np.intp)
    return profile_of(table.drop(columns="approved"), Roles(sensitive, **roles), outcomes=outcomes)


def groups_of(*values):
    frame = pd.DataFrame({"group": values * 20})
    profile = profile_of(frame, Roles(["group"]))
    profile.require_usable()
    read = read_rows(frame, profile.columns("sensitive")).values.group.head(len(values))
    return [None if pd.isna(value) else value for value in read]


@pytest.mark.parametrize(
    ("amounts", "codes"),
    [
        (SCORES, [998, 999]),
        (RANDOM.integers(300, 851, ROWS), [998, 999]),
        (SCORES, [7777, 8888]),
        (SCORES, [-1, 9999]),
        (COUNTS, [-9, -8, -7]),
        (COUNTS % 7, [96, 98]),
        (RANDOM.random(ROWS), [-999, 99]),
        (LOANS.income, [123_456_789]),
    ],
)
def test_codes_are_found(amounts, codes):
    assert list(codes_in(np.array([*amounts, *codes * 30], float))) == codes


@pytest.mark.parametrize(
    "amounts",
    [
        RANDOM.integers(0, 1000, 50 * ROWS),
        RANDOM.normal(70, 25, ROWS).clip(1, 99).round(),
        RANDOM.integers(-2, 9, ROWS),
        RANDOM.choice([199, 399, 599, 799, 999], ROWS),
        RANDOM.choice([-1, 1], ROWS),
        np.where(LOANS.approved, RANDOM.integers(5000, 6000, ROWS), 0),
        [*COUNTS, 88],
        [*LOANS.income, *[500_000] * 20],
    ],
)
def test_amounts_are_not_taken_for_codes(amounts):
    assert codes_in(np.array(amounts, float)) == ()


def test_an_empty_list_says_that_a_column_has_no_codes():
    table = LOANS.assign(score=np.where(LOANS.index % 10, SCORES, 999))
    assert profiled(table).entries["score"].column.codes == (999,)
    assert profiled(table).values("score").isna().sum() == ROWS / 10
    assert profiled(table, codes={"score": []}).entries["score"].column.codes == ()


def test_the_spellings_of_a_group_are_one():
    assert len(set(groups_of("F", "Female", "woman", "f.", "M", "MALE", "Man", "X"))) == 3
    assert len(set(groups_of("B", "Black", "W", "white", "Non-Hispanic", "non hispanic"))) == 3
    assert len(set(groups_of("Y", "yes", "true", "N", "No"))) == 2
    assert len(set(groups_of("A", "AB", "F", "N", "<25", ">25", "25-34"))) == 7
    assert len(set(groups_of("A", "B", "All", "M", "Male"))) == 4


def test_an_initial_whose_group_is_unsure_is_a_problem():
    with pytest.raises(ValueError, match="'A' may stand for 'American Indian' or 'Asian'"):
        groups_of("A", "Asian", "American Indian")
    with pytest.raises(ValueError, match="'H' may stand for 'Hawaiian'"):
        groups_of("H", "Hawaiian", "White")


def test_a_value_that_gives_no_answer_is_no_group():
    unknown = ("Unknown", "U", "Race Not Available", "I don't wish to answer", "NA", " ", "-")
    known = ("Asian, unspecified", "Other", "None", "White")
    assert groups_of(*known, *unknown) == [*known, *[None] * len(unknown)]
    assert groups_of("DE", "FR", "NA") == ["DE", "FR", "NA"]
    assert groups_of("<25", "25-34", "35-44", ">44", "8888")[-2:] == [">44", None]
    assert groups_of(1, 2, 3, 9, 99) == [1, 2, 3, 9, None]


def test_a_column_of_bands_and_numbers_is_in_order():
    texts = ["<20%", "20%-<30%", "30%-<36%", "36", "49", "50%-60%", ">60%"]
    assert list(map(band_middle, texts)) == sorted(set(map(band_middle, texts)))
    values = profiled(LOANS.assign(dti=np.resize([*texts, "N/A"], ROWS))).values("dti")
    np.testing.assert_allclose(values[:8], [18, 25, 33, 36, 49, 55, 66, np.nan])


def test_a_blind_model_leaves_out_whatever_tells_the_group():
    is_woman, noise = LOANS.sex == "F", RANDOM.random(ROWS) < 0.02
    age = RANDOM.integers(18, 80, ROWS)
    telling = {
        "Non-Hispanic": noise,
        "Native American": noise,
        "black_or_african_american": noise,
        "q7": RANDOM.choice(["Catholic", "Muslim", "other"], ROWS),
        "q8": RANDOM.choice(["single", "married", "divorced"], ROWS),
        "flag": is_woman ^ noise,
        "title": np.where(is_woman, RANDOM.choice(["Ms", "Mrs"], ROWS), "Mr"),
        "segment": (LOANS.race == "Black") * 7,
        "age": age,
        "months": 12 * age + RANDOM.integers(0, 12, ROWS),
        "foreign-worker": noise,
    }
    innocent = {
        "colour": RANDOM.choice(["black", "white", "red"], ROWS),
        "age_of_oldest_loan": COUNTS,
        "foreign_payments": COUNTS,
        "leaning": is_woman ^ (RANDOM.random(ROWS) < 0.2),
    }
    table = LOANS.assign(**telling, **innocent)
    assert set(profiled(table, blind=True).left_out) == {*telling, "race"}
    assert profiled(table, blind=True, included=telling).left_out.keys() == {"race"}
    assert profiled(table, excluded=["race"]).entries["segment"].role == "copy"
    flag = profiled(table).entries["flag"]
    assert (flag.role, flag.copies, flag.not_blind) == ("feature", "sex", True)


def test_a_column_that_marks_only_a_few_people_is_no_copy():
    is_company = LOANS.index < 30
    table = LOANS.assign(race=LOANS.race.mask(is_company, "company"))
    table["job"] = table.job.mask(is_company, "none")
    assert profiled(table.assign(flag=is_company)).left_out.keys() == {"race", "flag"}


def test_all_problems_are_listed_together():
    late = LOANS.income.where(LOANS.approved)
    table = LOANS.assign(rate=late, fee=late, mixed=["a", 1] * (ROWS // 2), sex=None)
    with pytest.raises(ValueError, match=r"(?s)'sex' is needed.*'mixed' mixes.*'rate', 'fee' is"):
        profiled(table).require_usable()
    printed = [line.split()[:2] for line in str(profiled(table)).splitlines()]
    assert all(row in printed for row in (["rate", "leak"], ["income", "feature"]))
