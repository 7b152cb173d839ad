"""A person gets the same answers alone, as a dictionary, and among any number of others."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import falcc_db
from falcc_db.errors import DataError
from falcc_db.schema.cores import ROWS_PER_JOB
from tests.sql.cases import random_case
from tests.sql.random_tables import create
from tests.support import loan_model, loans, sweep

PERSON = loans(5, seed=4)[0].iloc[0].to_dict()
CASES = [("auto", 1), ("auto", 3), ("random_forest", 15)]


@pytest.mark.parametrize(("pool", "seed"), sweep(CASES, quick=[0]))
def test_odd_values_of_every_type_are_read_alike(conn, pool, seed):
    case = random_case(pool, seed)
    objects = create(conn, "applicants", case.table.types, case.applicants).head(60)
    for frame in (objects, objects.infer_objects()):
        together = case.model.decide(frame)
        alone = [case.model.decide(frame.iloc[[row]]) for row in range(len(frame))]
        assert_frame_equal(pd.concat(alone), together, check_exact=True)
    each = [case.model.decide(person) for person in objects.to_dict("records")]
    assert_frame_equal(pd.concat(each, ignore_index=True), together, check_exact=True)


def test_every_function_takes_a_dictionary():
    model, (X, _) = loan_model(), loans(12, seed=4)
    people = X.to_dict("records")
    assert [model.predict(each)[0] for each in people] == model.predict(X).tolist()
    assert np.array_equal([model.predict_proba(each)[0] for each in people], model.predict_proba(X))
    reasons = pd.concat([falcc_db.explain(model, each) for each in people], ignore_index=True)
    assert reasons.falcc_reason_1.notna().any()
    assert_frame_equal(reasons, falcc_db.explain(model, X))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"income": [1.0, 2.0]}, "stands for one person, but its 'income' holds a list"),
        ({"income": "high"}, "'income' holds text, but held numbers"),
        ({"sex": 1}, "'sex' holds numbers, but held text"),
        ({"INCOME": 1.0}, "2 columns are named 'income'"),
        ({"income": 1e12}, "'income' is 1000000000000.0, and that is far from all"),
    ],
)
def test_a_dictionary_is_checked_as_a_frame_is(changes, words):
    with pytest.raises(DataError, match=words):
        loan_model().predict(PERSON | changes)


def test_a_missing_key_is_not_taken_for_a_missing_value():
    with pytest.raises(DataError, match="'income' is missing"):
        loan_model().decide({key: value for key, value in PERSON.items() if key != "income"})


def test_an_infinite_local_time_in_another_column_does_no_harm(conn):
    conn.execute("SET TimeZone = 'Asia/Tokyo'")
    one = conn.sql("SELECT 'infinity'::TIMESTAMPTZ AS valid_until").df().assign(**PERSON)
    assert_frame_equal(loan_model().decide(one), loan_model().decide(PERSON))


def test_many_rows_are_decided_as_few_are_and_left_unchanged():
    X, _ = loans(500, seed=4)
    X.loc[:9, "income"], X.loc[5:14, "sex"] = 1e12, "new"
    drawn = np.arange(2 * ROWS_PER_JOB + 1) % len(X)
    many = X.iloc[drawn]
    assert_frame_equal(
        loan_model().decide(many), loan_model().decide(X).iloc[drawn], check_exact=True
    )
    assert_frame_equal(many, X.iloc[drawn])
