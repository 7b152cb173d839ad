"""A Parquet file's statistics leave out NaN, and DuckDB drops tests that they seem to settle."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow
import pytest
from click.testing import CliRunner
from pyarrow import parquet

import falcc_db
from falcc_db.cli import main
from falcc_db.datasets import make_loans
from tests.audit.building import serve_all
from tests.support import assert_parity, learned


def coded(rows):
    """Add a sensitive number and a flag, which are both read by other paths than an amount."""
    return rows.assign(sex=(rows.sex == "F") + 1.0, area=rows.area == "city")


@pytest.fixture(scope="module")
def model():
    rows = coded(make_loans(1500))
    return learned(
        rows.drop(columns=["id", "race", "approved"]),
        rows.approved,
        "sex",
        favorable=True,
        n_regions=3,
    )


@pytest.fixture(params=["varied", "constant"])
def rows(request, conn, model, tmp_path):
    """The view `file` reads them from Parquet, and the table `copy` holds the same."""
    rows = coded(make_loans(300, seed=1)).astype({"area": float, "debt_ratio": "float32"})
    rows["weight"] = 1.0 + rows.id % 2
    for number, name in enumerate(["income", "debt_ratio", "years_employed", "sex", "area"]):
        if request.param == "constant":
            rows[name] = rows[name].max()
        rows.loc[number::11, name] = np.nan
    rows.loc[0, "weight"] = np.nan
    # Given a data frame, Arrow would write NULL for NaN.
    table = pyarrow.table({name: rows[name].to_numpy() for name in rows})
    parquet.write_table(table, tmp_path / "rows.parquet")
    conn.read_parquet(str(tmp_path / "rows.parquet")).create_view("file")
    conn.from_df(rows).create("copy")
    serve_all(conn, model)
    return rows


@pytest.mark.thorough
def test_nan_is_a_missing_value_in_every_form(conn, model, rows):
    assert_parity(conn, model, "file", rows)
    for query in (
        "SELECT id FROM {} WHERE falcc_predict(*) ORDER BY id",
        "SELECT falcc_probability, falcc_status FROM falcc_score('{}') ORDER BY id",
        "SELECT falcc_reason_1, falcc_wording_1 FROM falcc_explain('{}') ORDER BY id",
        "SELECT people, no_decision, selected FROM falcc_audit('{}')",
        "FROM falcc_drift('{}')",
    ):
        from_file, from_copy = (conn.sql(query.format(each)) for each in ("file", "copy"))
        assert from_file.fetchall() == from_copy.fetchall()
    from_file, from_copy = (
        conn.sql(f"SELECT falcc_prediction FROM ({falcc_db.query(model, each)}) ORDER BY id")
        for each in ("file", "copy")
    )
    assert from_file.fetchall() == from_copy.fetchall()


@pytest.mark.parametrize("rows", ["varied"], indirect=True)
def test_a_weight_of_nan_is_refused(conn, rows):
    with pytest.raises(duckdb.Error, match="Every weight must be a finite number"):
        conn.sql("FROM falcc_audit('file', weight := 'weight')").fetchall()
    with pytest.raises(falcc_db.DataError, match="Every weight must be a finite number"):
        falcc_db.audit(conn, "file", weight="weight")


@pytest.mark.thorough
def test_the_command_reads_nan_as_a_missing_value(model, rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect("loans.duckdb") as conn:
        serve_all(conn, model)
    CliRunner().invoke(main, "predict rows.parquet --db loans.duckdb --output scored.csv")
    statuses = pd.read_csv("scored.csv").falcc_status
    assert statuses.tolist() == model.decide(rows).falcc_status.tolist()
