"""The same rows give the same answer as a frame, a file or a table, in Python, SQL or a command."""

import logging
import shlex
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import falcc_db
from falcc_db import DataError, OptionError
from falcc_db.cli import main
from falcc_db.datasets import make_loans
from tests.audit.building import serve_all
from tests.support import loan_model, sweep

LOANS = make_loans(400).drop(columns=["id", "race"])
ASKED = {"decision": "approved", "sensitive": "sex", "favorable": True}
ROW = LOANS.index


def holed(column, step, value=None):
    return LOANS[column].mask(ROW % step == 0, value)


AWKWARD = {
    "missing values": LOANS.assign(sex=holed("sex", 13), income=holed("income", 7, np.nan)),
    "spellings": LOANS.assign(sex=holed("sex", 3, LOANS.sex.str.lower() + " ")),
    "long spellings": LOANS.assign(
        sex=holed("sex", 3, LOANS.sex.map({"F": "Female", "M": "Male"}))
    ),
    "unknown groups": LOANS.assign(sex=holed("sex", 8, "Unknown")),
    "blanks": LOANS.assign(job=holed("job", 5, "").mask(ROW % 9 == 0, "N/A")),
    "codes": LOANS.assign(years_employed=holed("years_employed", 9, 8888)),
    "names": LOANS.rename(columns={"income": 'In "come"', "job": "select", "area": "größe.1"}),
    "repeated people": LOANS.iloc[ROW % 100].assign(customer_id=ROW % 100).set_axis(ROW),
    "dates": LOANS.assign(applied=pd.Timestamp("2024-01-01") + pd.to_timedelta(ROW % 90, "D")),
}


def run(command):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sources_of(rows, conn):
    """Store the rows in every way, and give what a function takes for each but the table."""
    conn.from_df(rows).create("t")
    rows.to_csv("t.csv", index=False)
    conn.execute("COPY t TO 't.parquet'")
    return [rows, "t.csv", Path("t.parquet")]


@pytest.mark.thorough
@pytest.mark.parametrize("case", sweep(list(AWKWARD), quick=[0]))
def test_an_audit_with_no_model_is_the_same_on_every_route(case):
    with duckdb.connect("a.duckdb") as conn:
        sources = sources_of(AWKWARD[case], conn)
        expected = falcc_db.audit(conn, "t", **ASKED)
    for source in sources:
        assert_frame_equal(falcc_db.audit(source, **ASKED).rates, expected.rates)
    flags = "--decision approved --sensitive sex --favorable true"
    printed = run(f"audit t --db a.duckdb {flags}")
    assert printed.startswith(str(expected))
    assert run(f"audit t.csv {flags}").replace("t.csv", "t") == printed


@pytest.mark.parametrize("case", sweep(list(AWKWARD), quick=[]))
def test_every_route_trains_the_same_model_and_finds_the_same_of_it(case):
    rows, options = AWKWARD[case], {"sensitive": "sex", "favorable": True, "n_regions": 2}
    with duckdb.connect("a.duckdb") as conn:
        sources = sources_of(rows, conn)
        models = [falcc_db.train(conn, s, label="approved", **options) for s in ["t", *sources]]
    flags = "--label approved --sensitive sex --favorable true --n-regions 2"
    run(f"train t.csv --db a.duckdb {flags}")
    with duckdb.connect("a.duckdb") as conn:
        models.append(falcc_db.load_version(conn, 5))
        estimator = falcc_db.FalccClassifier(**options)
        models.append(estimator.fit(rows.drop(columns="approved"), rows.approved))
        for model in models[1:]:
            assert_frame_equal(model.decide(rows), models[0].decide(rows))

        falcc_db.deploy(conn, version=1)
        expected, flips = falcc_db.audit(conn, "t"), falcc_db.compare(conn, "t")
        for source in sources:
            found = falcc_db.audit(conn, source)
            assert_frame_equal(found.rates, expected.rates)
            assert_frame_equal(found.drift, expected.drift)
            assert_frame_equal(falcc_db.compare(conn, source), flips)
        assert_frame_equal(conn.sql("FROM falcc_audit('t')").df(), expected.rates)
        assert_frame_equal(conn.sql("FROM falcc_drift('t')").df(), expected.drift)
    assert run("audit t.csv --db a.duckdb").replace("t.csv", "t").startswith(str(expected))
    assert run("compare t.csv --db a.duckdb") == run("compare t --db a.duckdb")


PLAIN = AWKWARD["missing values"].assign(grade=holed("years_employed", 11, np.nan).round() % 3)
TYPED = {
    "categories": lambda: PLAIN.astype("category"),
    "nullable": PLAIN.convert_dtypes,
    "arrow": lambda: PLAIN.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda: PLAIN.astype(object).where(PLAIN.notna(), pd.NA),
    "sparse": lambda: PLAIN.astype({"income": pd.SparseDtype(float), "grade": "float16"}),
    "index": lambda: PLAIN.convert_dtypes(dtype_backend="pyarrow").set_axis(ROW // 2 + 5),
    "relation": lambda: duckdb.from_df(PLAIN),
}


@pytest.mark.parametrize("case", sweep(list(TYPED), quick=[0]))
def test_a_frame_is_read_as_its_table_whatever_its_types(case, conn):
    if case in ("arrow", "index"):
        pytest.importorskip("pyarrow")
    conn.from_df(PLAIN).create("t")
    asked, frame = ASKED | {"by": "grade"}, TYPED[case]()
    expected = falcc_db.audit(conn, "t", **asked)
    found = falcc_db.audit(frame, **asked)
    assert_frame_equal(found.rates, expected.rates)
    assert (found.notes, found.table) == (expected.notes, "the data frame")


def test_bands_and_names_that_are_not_text_become_text_and_the_frame_is_left_alone():
    ages = pd.cut(pd.Series([20, 50, 90] * 40), [18, 40, 65])
    frame = pd.DataFrame({0: ages, 7: [1, 0, 0, 1] * 30})
    before = frame.copy()
    found = falcc_db.audit(frame, decision=7, sensitive=0, favorable=1).overall
    people = dict(zip(found.group_name, found.people, strict=True))
    assert people == {"(everyone)": 120, "(18, 40]": 40, "(40, 65]": 40, "(unknown)": 40}
    assert_frame_equal(frame, before)


@pytest.mark.thorough
def test_a_files_options_and_notes_reach_python(caplog):
    rows = LOANS.assign(zone=np.where(ROW % 2, "01", "02"), income=LOANS.income / 7)
    rows.to_csv("a.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    with caplog.at_level(logging.WARNING):
        found = falcc_db.audit("a.csv", decimal=",", encoding="cp1252", **ASKED)
    assert_frame_equal(found.rates, falcc_db.audit(rows, **ASKED).rates)
    assert "Read zone as text" in caplog.text


@pytest.mark.thorough
def test_a_table_wins_over_a_file_of_its_name_unless_a_path_is_given(conn):
    conn.from_df(make_loans(30)).create("t")
    serve_all(conn, loan_model())
    make_loans(20).to_csv("t", index=False)
    assert [falcc_db.audit(conn, each).people for each in ("t", Path("t"))] == [30, 20]


@pytest.mark.thorough
def test_training_on_a_frame_creates_its_database_and_takes_later_rows_from_a_file():
    make_loans(200, seed=1).rename(columns=str.upper).to_csv("later.csv", index=False, sep=";")
    given = {"label": "approved", "sensitive": "sex", "n_regions": 1, "decimal": "."}
    model = falcc_db.train("duckdb:///new.duckdb", LOANS, validation="later.csv", **given)
    assert "later.csv" in str(model.summary_)
    assert list(falcc_db.versions("duckdb:///new.duckdb").version) == [1]
    with pytest.raises(OptionError, match="the training table itself"):
        falcc_db.train("duckdb:///new.duckdb", "later.csv", validation="./later.csv", **given)


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        (LOANS, {"decision": None}, OptionError, "Name the column of decisions"),
        (LOANS, {"decimal": ","}, OptionError, "no effect"),
        (LOANS.assign(SEX=1), {}, DataError, "2 columns are named 'sex'"),
        (3, {}, DataError, "Expected a data frame"),
        ("nowhere.csv", {}, FileNotFoundError, "no file nowhere.csv"),
        ("postgresql://me:sesame@/db", {}, OptionError, "^(?!.*sesame)A URL is no table"),
    ],
)
def test_a_wrong_source_gets_a_message(source, options, error, message):
    with pytest.raises(error, match=message):
        falcc_db.audit(source, **ASKED | options)


def test_a_dry_run_shows_the_roles_that_the_work_would_give_and_writes_nothing(tmp_path):
    loans = make_loans(300).assign(branch="east")
    loans.assign(rate=loans.income.where(loans.approved)).to_csv("loans.csv", index=False)
    printed = run("audit loans.csv --decision approved --sensitive sex --html r.html --dry-run")
    roles = dict(line.split()[:2] for line in printed.partition("\n\n")[0].splitlines()[1:])
    expected = {"sex": "sensitive", "id": "identifier", "race": "protected", "rate": "leak"}
    assert roles.items() >= expected.items()
    found = falcc_db.audit("loans.csv", decision="approved", sensitive="sex")
    assert tuple(name for name in roles if roles[name] == "control") == found.basis.controls
    assert "feature" in run(
        "train loans.csv --label approved --sensitive sex --exclude rate --dry-run"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["loans.csv"]
