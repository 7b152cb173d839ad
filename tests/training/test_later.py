"""Measuring a model on a later table."""

import duckdb
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db import DataError, OptionError
from falcc_db.cli import main
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry
from falcc_db.datasets import make_loans
from falcc_db.engines.lookup import engine_for
from tests.support import sweep

HISTORY, LATER = make_loans(500), make_loans(300, seed=1)


def validated(conn, later, **options):
    conn.from_df(HISTORY).create("history")
    conn.from_df(later).create("later")
    options = {"label": "approved", "sensitive": "sex", "validation": "later"} | options
    return falcc_db.train(conn, "history", **options)


def test_the_figures_are_those_of_the_stored_model_on_the_later_rows(conn):
    later = LATER.assign(income=LATER.income.mask(LATER.id <= 40, 1e9))
    model = validated(conn, later.astype({"approved": int}))
    summary, decided = model.summary_, later[later.id > 40]
    assert (summary.rows, summary.held_out) == (500, 260)
    assert summary.model.accuracy == pytest.approx(model.score(decided, decided.approved))
    assert "The held-out rows are those of later" in str(summary)
    assert any("40 of the 300 rows of later" in each for each in summary.warnings)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("later", "message"),
    [
        (LATER.drop(columns="income"), "later does not fit: The column 'income' is missing"),
        (LATER.assign(approved=LATER.approved + 1), "later does not fit: '2' is not a value"),
        (LATER.astype({"income": "datetime64[s]"}), "'income' must hold numbers"),
        (LATER.assign(income=LATER.income * 1000), "too few usable rows.*values in: income"),
    ],
    ids=["column", "label", "type", "unit"],
)
def test_a_later_table_that_does_not_fit_is_refused(conn, later, message):
    with pytest.raises(DataError, match=message):
        validated(conn, later)


def test_the_training_table_is_no_later_table(conn):
    with pytest.raises(OptionError, match="the training table itself"):
        validated(conn, LATER, validation="HISTORY")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("source", "later"), sweep([("history.csv", "later"), ("history", "later.csv")], quick=[0])
)
def test_the_command_takes_a_table_or_a_file(tmp_path, monkeypatch, source, later):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect("loans.duckdb") as conn:
        for name, table in {"history": HISTORY, "later": LATER}.items():
            conn.from_df(table).create(name)
            table.to_csv(f"{name}.csv", index=False)
    command = (
        f"train {source} --db loans.duckdb --label approved --sensitive sex --validation {later} "
        "--favorable yes --monotone income=1 --special-codes debt_ratio=-9,-8 "
        f"--min-impact-ratio none {'--cost-ratio 2' if later == 'later' else '--approval-rate 0.3'}"
    )
    printed = CliRunner().invoke(main, command.split(), catch_exceptions=False).output
    assert "On 300 held-out rows" in printed
    assert later in printed.partition("The held-out rows are those of")[2]
    with duckdb.connect("loans.duckdb") as conn:
        options = Registry(engine_for(conn), Names()).load(1).options
    assert options["monotone"] == {"income": 1}
    assert options["special_codes"] == {"debt_ratio": [-9, -8]}
    assert options["min_impact_ratio"] is None
    operating_point = options["cost_ratio"], options["approval_rate"]
    assert operating_point == ((2, None) if later == "later" else (None, 0.3))
