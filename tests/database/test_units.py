"""A batch with a column in another unit is stopped, and one of a part of the people is not."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from falcc_db import DataError, log_decisions
from falcc_db.cli import main
from falcc_db.database.units import require_same_units
from falcc_db.engines.duckdb.engine import open_file
from falcc_db.engines.lookup import engine_for
from falcc_db.schema.columns import Column
from tests.audit.building import DEBT_ALONE, built, people, serve_all

LOANS = {"mortgage": 200_000, "car": 20_000, "card": 2_000}
AMOUNTS = ["debt", "income", "ratio", "savings", "loan"]


def applicants(rows, seed):
    random = np.random.default_rng(seed)
    product = random.choice(list(LOANS), rows, p=[0.9, 0.05, 0.05])
    return people(rows, seed)[["sex", "debt"]].assign(
        income=random.lognormal(10.5, 0.7, rows),
        ratio=random.uniform(5, 60, rows),
        savings=random.lognormal(7, 2.5, rows) * (random.random(rows) < 0.2),
        product=product,
        loan=pd.Series(product).map(LOANS) * random.lognormal(0, 0.4, rows),
    )


@cache
def model():
    features = [Column(name, "number") for name in AMOUNTS]
    features.append(Column("product", "text", categories=tuple(LOANS)))
    return built(DEBT_ALONE, history=applicants(4000, 0), features=tuple(features))


def check(conn, rows):
    conn.register("batch", rows)
    require_same_units(engine_for(conn), "batch", model().model_)


@pytest.mark.parametrize(
    ("column", "factor", "said"),
    [
        ("income", 1 / 12, "1[123] times smaller"),
        ("ratio", 0.01, r"\d\d+ times smaller"),
        ("savings", 100, r"\d\d+ times larger"),
        ("loan", 0.001, r"[\d,]{3,5} times smaller"),
    ],
)
def test_a_column_in_another_unit_is_named(conn, column, factor, said):
    rows = applicants(20_000, 1).sort_values(column)
    check(conn, rows)
    for batch in (rows, rows[::40], rows[rows.sex == "F"]):
        with pytest.raises(DataError, match=rf"column '{column}' is about {said} than in \w+\. "):
            check(conn, batch.assign(**{column: batch[column] * factor}))


def test_one_product_or_the_best_paid_or_inflation_is_no_change_of_unit(conn):
    rows = applicants(20_000, 2)
    batches = [each for _, each in rows.groupby("product")]
    batches += [rows.nlargest(500, "income"), rows.assign(income=rows.income * 2), rows[:0]]
    assert [check(conn, batch) for batch in batches] == [None] * 6


@pytest.mark.thorough
def test_the_new_rows_of_a_growing_table_are_not_logged_unless_allowed(conn):
    serve_all(conn, model())
    conn.from_df(applicants(2000, 3).reset_index(names="id")).create("t")
    assert log_decisions(conn, "t", key="id") == 2000
    conn.execute(
        "INSERT INTO t SELECT * REPLACE (-1 - id AS id, income / 12 AS income) FROM t LIMIT 500"
    )
    with pytest.raises(DataError, match=r"'income'.*allow_drift=True"):
        log_decisions(conn, "t", key="id")
    assert log_decisions(conn, "t", key="id", allow_drift=True) == 500


@pytest.mark.thorough
@pytest.mark.parametrize("source", ["t", "rows.csv", "rows.csv --log --key id"])
def test_the_command_writes_nothing_unless_allowed(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    rows = applicants(500, 4).reset_index(names="id").assign(ratio=lambda rows: rows.ratio / 100)
    rows.to_csv("rows.csv", index=False)
    with open_file("m.duckdb", read_only=False) as conn:
        serve_all(conn, model())
        conn.from_df(rows).create("t")
    command = f"predict {source} --db m.duckdb".split()
    stopped = CliRunner().invoke(main, command)
    assert (stopped.exit_code, stopped.stdout) == (1, "")
    assert "'ratio' is about" in stopped.stderr
    allowed = CliRunner().invoke(main, [*command, "--allow-drift"])
    assert len(allowed.stdout.splitlines()) == 501
    assert ("New entries in the log: 500" in allowed.stderr) == ("--log" in source)


@pytest.mark.thorough
@pytest.mark.parametrize("source", ["t", "rows.csv"])
def test_only_the_rows_that_would_be_logged_are_checked(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    rows = applicants(700, 5).reset_index(names="id")
    rows.loc[600:, "income"] /= 12
    rows.to_csv("rows.csv", index=False)
    with open_file("m.duckdb", read_only=False) as conn:
        serve_all(conn, model())
        conn.from_df(rows[:600]).create("earlier")
        conn.from_df(rows).create("t")
        log_decisions(conn, "earlier", key="id")
    command = f"predict {source} --db m.duckdb --log --key id --only-new".split()
    stopped = CliRunner().invoke(main, command)
    assert (stopped.exit_code, stopped.stdout) == (1, "")
    assert "'income' is about" in stopped.stderr
    allowed = CliRunner().invoke(main, [*command, "--allow-drift"])
    assert "New entries in the log: 100" in allowed.stderr
    assert len(allowed.stdout.splitlines()) == 101
