"""The forms in which rows, labels and weights arrive."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.model_selection import cross_val_score

import falcc_db
from falcc_db import DataError, FalccClassifier, LimitError
from falcc_db.cli import main
from falcc_db.datasets import make_loans
from falcc_db.training.data.frames import as_table
from tests.audit.building import serve_all
from tests.engines.cases import always
from tests.support import learned, loan_model, loans, require_module
from tests.training.intake_support import features, taken_in, trained

X, Y = loans(400)


@cache
def plain_model():
    return FalccClassifier("sex", n_regions=1).fit(X, Y)


def test_bands_from_pandas_are_categories():
    table = make_loans(400)
    table["level"] = pd.cut(table.debt_ratio, [-1, 0.3, 1])
    table["income"] = pd.qcut(table.income, 4)
    model = trained("frame", table, "level")
    assert model.model_.groups.names[:2] == ["level=(-1.0, 0.3]", "level=(0.3, 1.0]"]
    assert "income" in {column.name for column in model.model_.features}
    as_text = table.astype({"level": str, "income": str})
    pd.testing.assert_frame_equal(model.decide(table), model.decide(as_text))


@pytest.mark.thorough
def test_a_duration_is_a_number_of_days():
    days = X.assign(income=X.income.round() / 8)
    durations = days.assign(income=pd.to_timedelta(days.income * 24, "h"))
    model, by_days = (
        FalccClassifier("sex", n_regions=1).fit(rows, Y) for rows in (durations, days)
    )
    for rows in (durations, durations.astype({"income": object}), days):
        pd.testing.assert_frame_equal(model.decide(rows), by_days.decide(days))
    assert "income is read as a number of days" in str(model.summary_)
    with pytest.raises(DataError, match="'income' holds durations, but held numbers"):
        by_days.decide(durations)


def test_an_interval_in_a_database_is_left_out_with_the_fix():
    table = make_loans(400).assign(tenure=pd.to_timedelta(np.arange(400) % 9, "D"))
    assert "give it as a number, such as of days" in " ".join(taken_in("table", table)[1].notes)


def test_a_period_is_a_date():
    table = make_loans(400).assign(month=pd.period_range("2020-01", periods=400, freq="M"))
    assert features("frame", table, include="month")["month"].kind == "date"


@pytest.mark.thorough
def test_arrow_dictionaries_and_duckdb_relations(conn):
    pa = require_module("pyarrow")
    arrow = pa.table({name: pa.array(X[name]).dictionary_encode() for name in X})
    labels = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(Y).dictionary_encode()), name=Y.name)
    given = [
        (arrow, pa.array(Y)),
        (arrow.to_pandas(types_mapper=pd.ArrowDtype), labels),
        (conn.from_df(X), conn.from_df(Y.to_frame())),
    ]
    for rows, labels in given:
        model = learned(rows, labels, "sex", n_regions=1)
        assert model.model_.columns == plain_model().model_.columns
        assert model.predict(rows).tolist() == plain_model().predict(X).tolist()


@pytest.mark.thorough
def test_a_sparse_matrix_is_read_as_an_array():
    dense = np.column_stack([X.sex == "F", X.income, X.debt_ratio])
    model = learned(sparse.csr_matrix(dense), Y, 0)
    expected = learned(dense, Y, 0).predict(dense)
    assert model.predict(sparse.csr_array(dense)).tolist() == expected.tolist()
    with pytest.raises(LimitError, match="sparse matrix"):
        learned(sparse.csr_array((400, 10**6)), Y, 0)


def test_rows_and_labels_in_different_orders_are_refused():
    ordered = X.sort_values("income")
    with pytest.raises(DataError, match=r"y\.loc\[X\.index\]"):
        FalccClassifier("sex").fit(ordered, Y)
    with pytest.raises(DataError, match=r"y\.loc\[X\.index\]"):
        FalccClassifier("sex").fit(ordered.iloc[80:], Y.iloc[80:])
    with pytest.raises(DataError, match=r"sample_weight\.loc\[X\.index\]"):
        FalccClassifier("sex").fit(ordered, Y[ordered.index], sample_weight=X.income)
    with pytest.raises(DataError, match=r"y\.loc\[X\.index\]"):
        plain_model().score(ordered, Y)


def test_an_index_that_says_nothing_of_the_order_is_ignored():
    rows, labels = X.iloc[20:], Y.iloc[20:]
    for given in (labels.reset_index(drop=True), labels.to_numpy()):
        assert as_table(rows, given, None).outcomes.tolist() == labels.tolist()


def test_score_counts_an_abstention_as_an_error():
    model = plain_model()
    is_right = model.predict(X) == Y
    some_missing = X.assign(income=X.income.mask(X.index < 100))
    assert model.score(X, Y) == is_right.mean()
    assert model.score(some_missing, Y) == is_right[100:].sum() / 400
    assert (
        model.score(some_missing, Y, sample_weight=X.index < 200) == is_right[100:200].sum() / 200
    )


@pytest.mark.thorough
def test_cross_validation_runs_with_one_missing_number():
    one_missing = X.assign(income=X.income.mask(X.index == 0))
    assert (
        cross_val_score(
            FalccClassifier("sex", n_regions=1), one_missing, Y, cv=2, error_score="raise"
        ).min()
        > 0.6
    )


def test_the_summary_lists_the_columns_that_are_read():
    names = ", ".join(column.name for column in plain_model().model_.columns)
    (note,) = (each for each in plain_model().summary_.notes if f"reads: {names}." in each)
    assert "The law may restrict the use of: sex (sensitive)" in note
    assert "option blind" in note


@pytest.mark.thorough
def test_a_column_of_weights_works_as_sample_weight():
    weights = np.where(Y, 1, 3) * (X.index % 50 > 0)
    model = trained("table", X.assign(approved=Y, w=weights), weight="W")
    assert model.model_ == learned(X, Y, "sex", n_regions=1, sample_weight=weights).model_
    assert model.predict(X).mean() < plain_model().predict(X).mean() - 0.1


def test_a_table_has_the_roles_of_its_frame_even_if_label_and_weight_are_excluded():
    table = X.assign(who=X.index // 2, approved=Y, w=2)
    options = {"label": "approved", "sensitive": list(X).index("sex"), "person": "who"}
    found = falcc_db.dry_run(table, weight="w", exclude=["w", "approved", "job"], **options)
    roles = {name: entry.role for name, entry in found.entries.items()}
    assert (roles["sex"], roles["who"], roles["income"]) == ("sensitive", "person", "feature")
    assert not roles.keys() & {"w", "approved", "job"}


@pytest.mark.parametrize("route", ["table", "sample"])
@pytest.mark.parametrize("wrong", [-1, np.nan, np.inf])
def test_a_wrong_weight_anywhere_in_the_table_is_refused(route, wrong):
    table = X.assign(approved=Y, w=np.where(X.index == 7, wrong, 1))
    with pytest.raises(DataError, match="'w' is missing, negative or infinite in 1 of the rows"):
        trained(route, table, weight="w")


@pytest.mark.thorough
def test_the_command_line_names_the_columns_of_a_file(tmp_path):
    table = make_loans(400).assign(age=20 + X.index % 50, w=1 + X.index % 2, key=X.index // 2)
    table.to_csv(tmp_path / "history.csv", index=False)
    flags = "--label approved --sensitive age --bands age=40 --include race --person key --weight w"
    paths = [str(tmp_path / "history.csv"), "--db", str(tmp_path / "models.duckdb")]
    printed = CliRunner().invoke(main, ["train", *paths, *flags.split(), "--n-regions=1"]).output
    assert "age=under 40" in printed
    assert "same key count as one person: 200 people" in printed
    assert "Left out: id (an identifier), sex (named for a protected attribute)." in printed
    assert "weighted" in printed.lower()


@pytest.mark.thorough
def test_the_sessions_default_order_changes_nothing(conn):
    def everything(conn):
        conn.from_df(make_loans(600)).create("history")
        options = {"label": "approved", "sensitive": "sex", "favorable": "yes", "max_rows": 400}
        model = falcc_db.train(conn, "history", **options)
        for each in (loan_model(), always(False)):
            serve_all(conn, each)
        falcc_db.rollback(conn)
        forms = ("score", "explain", "audit")
        return (
            model.model_,
            falcc_db.versions(conn)[["version", "serving"]].to_dict(),
            [conn.sql(f"FROM falcc_{form}('history')").fetchall() for form in forms],
            falcc_db.audit(conn, "history").rates.to_json(),
        )

    expected = everything(conn)
    conn.execute("ATTACH ':memory:' AS other; USE other")
    conn.execute("SET default_order = 'desc'; SET default_null_order = 'nulls_first'")
    assert everything(conn) == expected
