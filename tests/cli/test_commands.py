import io
import shlex
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.datasets import make_loans
from falcc_db.engines.connecting import connection
from tests.audit.building import serve_all
from tests.support import decisions, loan_model, serving

TRAIN = "train applicants --db loans.duckdb --label approved --sensitive sex"


def run(command, exit_code=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    """Two files for tests to copy: one with a table, and one where a model serves as well."""
    bare, serves = (tmp_path_factory.mktemp("cli") / "loans.duckdb" for _ in range(2))
    with duckdb.connect(bare) as conn:
        conn.from_df(make_loans(300)).create("applicants")
    with duckdb.connect(shutil.copy(bare, serves)) as conn:
        serve_all(conn, loan_model())
    return bare, serves


@pytest.fixture(autouse=True)
def _database(databases, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(databases[0], tmp_path)


@pytest.fixture
def _serving(databases, _database, tmp_path):
    shutil.copy(databases[1], tmp_path)


@pytest.mark.thorough
def test_the_demo_leaves_a_database_and_replaces_none(tmp_path, monkeypatch):
    monkeypatch.setattr("falcc_db.cli.demo.HISTORY", 600)
    (tmp_path / "demo.duckdb").write_text("mine")
    assert "women, after" in run("demo").stdout
    assert (tmp_path / "demo.duckdb").read_text() == "mine"
    with duckdb.connect("demo-2.duckdb", read_only=True) as conn:
        assert set(decisions(conn)) == {False, True}
    assert "replaces no file" in run("demo --db demo.duckdb", 1).stderr
    (tmp_path / "demo-2.csv").rename(tmp_path / "mine.csv")
    assert "mine.csv exists" in run("demo --db mine.duckdb", 1).stderr


def test_from_training_to_rollback():
    trained = run(f"{TRAIN} --exclude id --favorable true")
    assert "Stored as version 1" in trained.stdout
    assert "Training on 300 rows" in trained.stderr
    assert "Version 1 of falcc is serving" in run("deploy --db loans.duckdb").stdout
    loan_model().save("model.json")
    assert "Version 2" in run("deploy --db loans.duckdb --model model.json --force").stdout
    scored = pd.read_csv(io.StringIO(run("predict applicants --db loans.duckdb").stdout))
    assert scored.falcc_prediction.tolist() == loan_model().predict(make_loans(300)).tolist()
    assert "Version 1" in run("rollback --db loans.duckdb").stdout
    listed = run("versions --db loans.duckdb").stdout.splitlines()
    assert [line.split()[:2] for line in listed[1:]] == [["1", "True"], ["2", "False"]]
    with duckdb.connect("loans.duckdb") as conn, duckdb.connect() as empty:
        expected = decisions(conn)
        conn.close()
        empty.execute(run("sql --db loans.duckdb --dialect duckdb").stdout)
        empty.from_df(make_loans(300)).create("applicants")
        assert decisions(empty) == expected


@pytest.mark.thorough
def test_every_option_is_a_flag():
    flags = {parameter.name for parameter in main.get_command(None, "train").params}
    assert flags >= falcc_db.FalccClassifier().get_params().keys()
    run(f"{TRAIN} --n-regions 2 --max-rate-shift none --blind --metric equalized_odds --name a")
    with duckdb.connect("loans.duckdb") as conn:
        options = falcc_db.load_version(conn, 1, name="a").get_params()
    chosen = {"n_regions": 2, "max_rate_shift": None, "blind": True, "metric": "equalized_odds"}
    assert options.items() >= chosen.items()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("deploy --db nowhere.duckdb", "There is no database nowhere.duckdb"),
        ("deploy --db loans.duckdb", "no model named 'falcc'"),
        ("versions --db loans.duckdb --name credit", "no model named 'credit'"),
        ("predict applicants --db loans.duckdb", "no model named"),
        ("deploy --db new.duckdb --model loans.duckdb", "damaged"),
        (f"{TRAIN} --n-regions many", "n_regions='many' is not valid"),
        (f"{TRAIN} --label race", "exactly two values"),
        (f"{TRAIN} --db new.duckdb", "applicants"),
        (f"{TRAIN} --db no/folder.duckdb", "folder.duckdb"),
    ],
)
def test_a_users_error_is_one_message_and_leaves_no_file(command, message, tmp_path):
    assert message in run(command, exit_code=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["loans.duckdb"]


@pytest.mark.thorough
@pytest.mark.usefixtures("_serving")
def test_versions_reports_a_damaged_deployment():
    with duckdb.connect("loans.duckdb") as conn:
        conn.execute("DROP MACRO falcc_predict")
    assert "falcc_predict is missing" in run("versions --db loans.duckdb", 1).stderr
    run("deploy --db loans.duckdb")
    with duckdb.connect("loans.duckdb") as conn:
        assert (serving(conn), len(decisions(conn))) == (1, 300)


@pytest.mark.thorough
def test_users_text_cannot_steer_the_terminal():
    with duckdb.connect("loans.duckdb") as conn:
        conn.execute("UPDATE applicants SET sex = chr(27) || '[2J[bold]' WHERE sex = 'M'")
    printed = CliRunner().invoke(main, shlex.split(TRAIN), color=True).output
    assert "sex=\\x1b[2J[bold]" in printed


@pytest.mark.parametrize("name", ["h.csv", "h.parquet", "h.json"])
def test_a_data_file_is_not_taken_for_a_database(name, tmp_path):
    with duckdb.connect("loans.duckdb") as conn:
        conn.execute(f"COPY applicants TO '{name}'")
    before = (tmp_path / name).read_bytes()
    refused = run(f"train {name} --db {name} --label approved --sensitive sex", 1)
    assert f"{name} is not a DuckDB database" in refused.stderr
    assert (tmp_path / name).read_bytes() == before


def test_a_new_database_is_a_real_one_whatever_it_is_called():
    with connection(Path("new.csv"), "create") as engine:
        engine.execute("CREATE TABLE kept AS SELECT 7")
    with connection(Path("new.csv"), "read") as engine:
        assert engine.rows("FROM kept") == [(7,)]


@pytest.mark.usefixtures("_serving")
def test_a_read_only_file_is_never_replaced(tmp_path):
    kept = tmp_path / "kept.csv"
    kept.write_text("mine")
    kept.chmod(0o444)
    assert "read-only" in run("predict applicants --db loans.duckdb --output kept.csv", 1).stderr
    with pytest.raises(PermissionError, match="read-only"):
        loan_model().save(kept)
    assert kept.read_text() == "mine"
