"""Bounds, missing values and bands: what training gives a basis for."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from falcc_db import DataError, OptionError
from falcc_db.datasets import make_loans
from falcc_db.profile.numbers import bounds_of
from tests.support import public_file
from tests.training.intake_support import every_route, features, taken_in, trained

PUBLIC_TABLES = [
    *(f"paper/{name}.csv" for name in ("adult", "communities", "compas", "implicit30", "social30")),
    *(f"raw/{n}.csv" for n in ("bank", "compas", "credit_card", "german_credit", "law_school")),
    *(f"large/{name}.parquet" for name in ("acs_income", "heloc", "hmda")),
]


def history(rows=3000, seed=0):
    table, random = make_loans(rows, seed), np.random.default_rng(seed + 10)
    owns_home = random.random(rows) < np.where(table.approved, 0.7, 0.3)
    return table.assign(owns_home=owns_home, age=random.integers(18, 80, rows))


@cache
def model_on_untidy_rows(route):
    table = history()
    table.loc[:4, "income"] = 999_999_999
    table.loc[5, ["income", "job"]] = None
    table.loc[6:30, "debt_ratio"] = -999
    return trained(route, table, ("sex", "age"))


def bounds(values, is_date=False):
    return bounds_of(np.asarray(values, float), np.arange(len(values)), is_date=is_date)


@every_route
@pytest.mark.parametrize(
    ("name", "change", "status"),
    [
        ("income", lambda income: income * 100, "out of range"),
        ("income", lambda income: income / 1000, "out of range"),
        ("income", 999_999_999, "out of range"),
        ("income", np.nan, "missing"),
        ("debt_ratio", -999, "out of range"),
        ("debt_ratio", lambda ratio: ratio * 100, "out of range"),
        ("years_employed", -1, "out of range"),
        ("owns_home", 2, "out of range"),
        ("age", 999, "out of range"),
    ],
)
def test_a_value_with_no_basis_gets_no_decision(route, name, change, status):
    rows = history(500, seed=1)
    rows[name] = change(rows[name]) if callable(change) else change
    decided = model_on_untidy_rows(route).decide(rows)
    refused = decided.falcc_prediction.isna() & (decided.falcc_status == f"{name}: {status}")
    assert refused.mean() >= 0.9


@every_route
def test_ordinary_rows_are_decided_and_no_bound_is_anyones_value(route):
    model, table = model_on_untidy_rows(route), history()
    assert set(model.decide(history(20_000, seed=1)).falcc_status) == {"ok"}
    for column in model.model_.columns:
        assert column.kind != "number" or not table[column.name].isin(column.bounds).any()
    assert "where income is far out of range" in str(model.summary_)


@every_route
def test_a_rare_missing_text_is_a_rare_category(route):
    decided = model_on_untidy_rows(route).decide(history(50, seed=1).assign(job=None))
    assert set(decided.falcc_status) == {"job: new or rare value"}
    assert decided.falcc_prediction.notna().all()


@every_route
@pytest.mark.parametrize(("missing", "is_known"), [(9, False), (10, True)])
def test_a_missing_number_needs_ten_people(route, missing, is_known):
    table = history()
    table.loc[: missing - 1, "income"] = np.nan
    assert features(route, table)["income"].has_missing == is_known


def test_rows_that_are_not_learned_from_give_no_basis():
    table = history().astype({"approved": object})
    table.loc[:49, "income"], table.loc[:299, "approved"] = None, None
    assert not features("frame", table)["income"].has_missing


def test_a_few_zeros_do_not_hide_an_amount_in_thousands():
    assert bounds([0, 0, 0, *history().income])[0] > 200
    assert bounds([*[0] * 10, *history().income])[0] < 0


def test_large_amounts_among_zeros_are_not_wild():
    gains = [*[0] * 3000, 1, 2, *np.linspace(5e3, 9e4, 30)]
    assert bounds(gains)[1] > 9e4


def test_a_code_that_many_rows_hold_is_named_in_the_summary():
    table = history()
    table.loc[:299, "income"] = 999_999_999
    assert "not amounts: income (999999999)" in " ".join(taken_in("frame", table)[1].notes)


@pytest.mark.thorough
@pytest.mark.parametrize("name", PUBLIC_TABLES)
def test_the_long_tails_of_public_tables_are_within_bounds(name):
    read = pd.read_csv if name.endswith(".csv") else pd.read_parquet
    for column, values in read(public_file(name)).select_dtypes("number").items():
        values = values.dropna().to_numpy()
        fold_of = np.random.default_rng(0).permutation(len(values)) % 5
        for fold in range(5):
            low, high = bounds(values[fold_of != fold])
            assert low <= values.min(), column
            assert values.max() <= high, column


@every_route
def test_a_sensitive_age_is_cut_into_a_few_bands(route):
    model, rows = model_on_untidy_rows(route), history(300, seed=1)
    assert model.model_.groups.columns[1].edges == (40, 60)
    decided = {age: model.decide(rows.assign(age=age)) for age in (18, 39.5, 40, 59, 97)}
    pd.testing.assert_frame_equal(decided[18], decided[39.5])
    pd.testing.assert_frame_equal(decided[40], decided[59])
    assert set(decided[97].falcc_group) == {"sex=F, age=60 and over", "sex=M, age=60 and over"}


def test_a_common_code_for_no_age_is_in_no_band():
    table = history().assign(age=lambda rows: rows.age.mask(rows.index % 10 == 0, 8888))
    sample, _ = taken_in("frame", table, "age")
    assert np.array_equal(sample.group_of == sample.groups.keys.index((None,)), table.age == 8888)


def test_a_narrow_range_of_ages_is_cut_too():
    table = history().assign(age=18 + np.arange(3000) % 9)
    assert taken_in("frame", table, "age")[0].groups.neutral == 3


@every_route
def test_bands_are_cut_where_the_user_says(route):
    table = history().assign(age=lambda rows: rows.age + rows.debt_ratio)
    sample, _ = taken_in(route, table, "age", bands={"AGE": [79, 40]})
    assert sample.groups.names[:-1] == ["age=under 40", "age=40 to under 79", "age=79 and over"]
    assert np.sum(sample.group_of == 2) == np.sum(table.age >= 79)


@every_route
@pytest.mark.parametrize(("name", "codes"), [("SEX", 2), ("code", 9), ("ancestry", 24)])
def test_numeric_codes_are_not_cut(route, name, codes):
    table = history().drop(columns="sex").assign(**{name: np.arange(3000) % codes + 1})
    assert taken_in(route, table, name)[0].groups.neutral == codes


@every_route
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bands": {"income": [1]}}, "'income', which is not sensitive"),
        ({"bands": {"sex": [1]}}, "bands needs numbers"),
        ({"include": "id", "exclude": "id"}, "cannot be .*excluded"),
        ({"include": "idd"}, "'idd' is missing"),
        ({"person": "sex"}, "both sensitive and the person"),
    ],
)
def test_options_that_contradict_the_table_are_refused(route, options, message):
    with pytest.raises((OptionError, DataError), match=message):
        taken_in(route, history(300), **options)


@every_route
def test_declared_special_codes_are_in_range_and_raise_no_warning(route):
    table = history()
    table.loc[:299, "income"], table.loc[:29, "debt_ratio"] = 999_999_999, -999
    codes = {"income": [999_999_999], "DEBT_RATIO": [-999]}
    sample, remarks = taken_in(route, table, special_codes=codes)
    assert remarks.warnings == []
    assert sample.values.debt_ratio.min() == -999
