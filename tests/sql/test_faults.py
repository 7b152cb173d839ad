"""Faults that users of similar tools have reported, and rows that the model has no basis for."""

import datetime
from dataclasses import replace
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import falcc_db
from falcc_db.model.model import Member
from falcc_db.model.regions import Axis, Regions
from falcc_db.schema.columns import Column
from falcc_exporters.export import export
from falcc_exporters.scorer import AtMost, Scorer, Split, Term
from tests.sql.random_tables import create
from tests.support import (
    as_list,
    assert_parity,
    install,
    learned,
    loan_model,
    loans,
    sweep,
    with_model,
)

APPLICANT = {"sex": "F", "race": "White", "area": "city", "job": "nurse", "income": 90_000.0,
             "debt_ratio": 0.1, "years_employed": 9.0}  # fmt: skip
TYPES = {name: "VARCHAR" if isinstance(v, str) else "DOUBLE" for name, v in APPLICANT.items()}
ONE_REGION = Regions((), ((),), (10,))


def by_hand(scorer, regions=ONE_REGION, cutoffs=(0.0,), kind="number"):
    """A blind model on the column x, with one cut-off for each region."""
    model = replace(
        loan_model(blind=True).model_,
        features=(Column("x", kind),),
        regions=regions,
        scorers=(scorer,),
        pool=tuple(Member(0, float(cutoff), "") for cutoff in cutoffs),
        levels=(),
        model_map=tuple((region,) for region in range(len(regions))),
    )
    return with_model(model)


def decided(conn, model, types, columns):
    install(conn, model)
    frame = create(conn, "people", types, columns)
    assert_parity(conn, model, "people", frame)
    conn.execute("DROP TABLE people")
    return model.decide(frame)


def applicant(conn, model=None, **changes):
    columns = {name: [value] for name, value in (APPLICANT | changes).items()}
    row = decided(conn, model or loan_model(), TYPES, columns).iloc[0]
    return as_list([row.falcc_prediction])[0], row.falcc_status


def test_a_value_on_a_split_goes_where_scikit_learn_sends_it(conn):
    tree = DecisionTreeClassifier().fit(pd.DataFrame({"x": [1, 2]}), [False, True])
    values = {"x": [1.5, 1.500000001, 1.5000002]}
    answers = decided(conn, by_hand(export(tree)), {"x": "DOUBLE"}, values).falcc_prediction
    assert answers.tolist() == tree.predict(pd.DataFrame(values)).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("kind", "values", "regions"),
    [
        ("INTEGER", [10**9, 10**9 + 1, -(2**31)], [0, 1, 0]),
        ("DECIMAL(18,7)", [Decimal(f"1000000000.000000{n}") for n in (0, 1, 5, 9)], [0, 0, 1, 1]),
    ],
)
def test_a_centroid_far_from_zero(conn, kind, values, regions):
    axes = (Axis("x", 1e9, 1e8),)
    model = by_hand(Scorer.of([0.0]), Regions(axes, ((0,), (50,)), (10, 10)), cutoffs=(1, -1))
    assert decided(conn, model, {"x": kind}, {"x": values}).falcc_region.tolist() == regions


def test_a_tie_goes_to_the_first_region_and_a_score_on_the_cut_off_says_no(conn):
    regions = Regions((Axis("x", 0, 1),), ((20,), (0,), (20,)), (10, 10, 10))
    model = by_hand(Scorer.of([], [Term("x", 1.0)]), regions, cutoffs=(15, 3, 0))
    values = [3, np.nextafter(3, 4), 9, 10, 15, np.nextafter(15, 16), 0, -1e30, 1e30]
    answers = decided(conn, model, {"x": "DOUBLE"}, {"x": [float(v) for v in values]})
    assert answers.falcc_region.tolist() == [1, 1, 1, 0, 0, 0, 1, 1, 0]
    assert answers.falcc_prediction.tolist() == [0, 1, 1, 0, 0, 1, 0, 0, 1]


@pytest.mark.thorough
def test_an_ordinary_row_and_other_spellings_are_ok(conn):
    assert applicant(conn) == (True, "ok")
    assert applicant(conn, sex=" f", job="NURSE\t", race="white ") == (True, "ok")


@pytest.mark.thorough
@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_value_is_ok_where_training_had_many(conn, missing):
    assert applicant(conn, years_employed=missing) == (True, "ok")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("column", "value", "status"),
    sweep(
        [
            ("income", None, "income: missing"),
            ("income", np.nan, "income: missing"),
            ("income", np.inf, "income: infinite"),
            ("years_employed", -np.inf, "years_employed: infinite"),
            ("job", None, "job: missing"),
            ("sex", None, "sex: missing"),
            ("sex", "X", "sex: value never seen"),
        ],
        quick=[1, 2, 6],
    ),
)
def test_no_basis_is_never_a_silent_decision(conn, column, value, status):
    assert applicant(conn, **{column: value}) == (None, status)
    with pytest.raises(ValueError, match=f"'{column}' is {value!r}"):
        loan_model().predict(pd.DataFrame([APPLICANT | {column: value}]))
    assert applicant(conn, loan_model(on_unknown="decide"), **{column: value}) == (True, status)


def test_the_neutral_rule_reads_an_infinite_number_as_the_median():
    model, (X, _) = loan_model(on_unknown="decide"), loans()
    typical = next(column.typical for column in model.model_.features if column.name == "income")
    assert typical == pytest.approx(X.income.median(), rel=0.01)
    margins = [model.decision_function(X.assign(income=value)) for value in (np.inf, typical)]
    assert np.array_equal(*margins)


@pytest.mark.thorough
def test_new_categories_small_groups_and_new_combinations_are_decided_and_named(conn):
    X, y = loans()
    X.loc[X.index[X.sex == "M"][:5], "race"] = "Sami"
    X.loc[:8, "job"] = "astronaut"
    model = learned(X, y, ["sex", "race"])
    for job in ("astronaut", "pilot"):
        assert applicant(conn, model, job=job) == (True, "job: new or rare value")
    for sex in "MF":
        status = "sex, race: new or very small group"
        assert applicant(conn, model, race="Sami", sex=sex) == (True, status)


@pytest.mark.thorough
def test_awkward_jobs_are_six_values(conn):
    jobs = ["a:b", "a.b", "O'Neil", "Ärztin", "${x}", "a\\b"]
    X = pd.DataFrame({"job": jobs * 50, "sex": ["F"] * 150 + ["M"] * 150})
    model = learned(X, [0, 1] * 150, "sex")
    assert sorted(model.model_.features[0].categories) == sorted(jobs)
    answers = decided(conn, model, TYPES, X[:6].to_dict("list"))
    assert answers.falcc_prediction.tolist() == [0, 1] * 3


@pytest.mark.thorough
def test_columns_bind_by_name(conn):
    names = {"income": "order", "debt_ratio": "default payment", "job": 'a"b'}
    X, y = loans(600)
    X = X.rename(columns=names)
    model = learned(X, y, "sex")
    falcc_db.deploy(conn, model)
    shuffled = X[X.columns[::-1]].rename(columns=str.upper).assign(extra=None, falcc_note="kept")
    conn.register("shuffled", shuffled)
    assert_parity(conn, model, "shuffled", X)
    assert np.array_equal(model.predict(shuffled), model.predict(X))
    assert conn.sql("FROM falcc_score('shuffled')").columns[:9] == list(shuffled)


@pytest.mark.thorough
def test_an_applicant_gets_one_decision_alone_twice_and_in_a_reversed_batch(deployed):
    scored = "SELECT id, falcc_predict(*) FROM applicants"
    batch = dict(deployed.sql(scored).fetchall())
    assert dict(deployed.sql(f"{scored} ORDER BY id DESC").fetchall()) == batch
    frame = deployed.table("applicants").df()
    assert loan_model().predict(frame[::-1]).tolist() == list(batch.values())[::-1]
    for number in range(1, 20):
        alone = f"{scored} WHERE id = {number}"
        assert (
            deployed.sql(f"{alone} UNION ALL {alone}").fetchall() == [(number, batch[number])] * 2
        )
        assert loan_model().predict(frame[frame.id == number]).tolist() == [batch[number]]


@pytest.mark.parametrize("query", ["SELECT falcc_predict(*) FROM t", "FROM falcc_score('t')"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("EXCLUDE (income)", '"income"'),
        ("REPLACE (income::VARCHAR AS income)", "'income' held numbers.*Cast.*VARCHAR"),
        ("REPLACE (1234 AS job)", "'job' held text.*Cast.*INTEGER"),
    ],
)
def test_a_missing_column_or_a_wrong_type_is_named(deployed, query, change, message):
    deployed.execute(f"CREATE TABLE t AS SELECT * {change} FROM applicants")
    with pytest.raises(duckdb.Error, match=message):
        deployed.sql(query).fetchall()
    with pytest.raises(falcc_db.DataError, match=r"'(income|job)' (is missing|holds)"):
        loan_model().predict(deployed.table("t").df())


@pytest.mark.thorough
def test_dates_are_instants_whatever_the_time_zone(conn):
    noon = (datetime.datetime(2020, 1, 1, 12) - datetime.datetime(1970, 1, 1)) / datetime.timedelta(
        1
    )
    model = by_hand(Scorer.of([Split(AtMost("x", noon), -1.0, 1.0)]), kind="date")
    conn.execute("SET TimeZone = 'Asia/Tokyo'")
    falcc_db.deploy(conn, model)
    for value, expected in [
        ("TIMESTAMP '2020-01-01 12:00:00'", False),
        ("TIMESTAMP_NS '2020-01-01 12:00:00.0000009'", False),
        ("TIMESTAMPTZ '2020-01-01 20:59:00+09'", False),
        ("TIMESTAMPTZ '2020-01-01 12:00:01+00'", True),
        ("DATE '2020-01-02'", True),
    ]:
        conn.execute(f"CREATE OR REPLACE TABLE t AS SELECT {value} AS x")
        assert conn.sql("SELECT falcc_predict(*) FROM t").fetchall() == [(expected,)], value
        assert model.predict(conn.table("t").df()).tolist() == [expected]
    assert conn.sql("SELECT falcc_predict({'x': DATE 'infinity'})").fetchall() == [(None,)]
