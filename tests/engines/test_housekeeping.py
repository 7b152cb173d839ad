"""Pruning and uninstalling remove what they should, and nothing else."""

import io

import pandas as pd
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from tests.engines.cases import always, by_debt, load_loans, load_people
from tests.support import require_module

LISTINGS = {
    "duckdb": [
        "SELECT table_name FROM information_schema.tables",
        "SELECT function_name FROM duckdb_functions() WHERE NOT internal",
    ],
    "postgres": [
        "SELECT relname FROM pg_class WHERE relkind <> 'i'",
        "SELECT proname FROM pg_proc",
    ],
    "spark": ["SHOW TABLES", "SHOW USER FUNCTIONS"],
}


def objects(database):
    cells = (
        cell for sql in LISTINGS[database.dialect] for row in database.rows(sql) for cell in row
    )
    return {cell.rpartition(".")[2] for cell in map(str, cells) if "falcc" in cell}


@pytest.mark.thorough
def test_pruning_and_uninstalling(database):
    conn = database.conn
    for answer in (False, True):
        falcc_db.deploy(conn, always(answer))
    before, dropped = objects(database), falcc_db.prune(conn)
    assert (dropped > 0) == (database.dialect != "duckdb")
    assert before - objects(database) >= {name for name in before if "_1_" in name}
    falcc_db.check(conn)

    falcc_db.uninstall(conn)
    public = {name for name in objects(database) if "__" not in name}
    assert public == {"falcc_versions", "falcc_alternatives", "falcc_deployments"}
    assert not any("predict" in name for name in objects(database))
    assert falcc_db.versions(conn).serving.tolist() == [False, False]

    assert falcc_db.deploy(conn, version=1).version == 1
    actions = database.rows("SELECT action, version FROM falcc_deployments ORDER BY deployment")
    assert actions[-2:] == [("uninstall", 2), ("deploy", 1)]
    with pytest.raises(falcc_db.DatabaseError, match="none to roll back to"):
        falcc_db.rollback(conn)

    falcc_db.prune(conn, delete=[2])
    for table in ("falcc_versions", "falcc_alternatives"):
        assert database.rows(f"SELECT DISTINCT version FROM {table}") == [(1,)]

    falcc_db.uninstall(conn, versions=True)
    assert objects(database) == set()
    with pytest.raises(falcc_db.DatabaseError, match="no model named"):
        falcc_db.uninstall(conn)


def test_a_deleted_version_is_passed_over_and_its_number_is_not_used_again(postgres, caplog):
    conn = postgres.conn
    load_people(postgres)
    for cutoff in (0.0, 1.0, 2.0):
        falcc_db.deploy(conn, by_debt(cutoff))
    falcc_db.log_decisions(conn, "t", key="id")
    for wrong, message in [([1, 3], "Version 3 of 'falcc' is serving"), ([1, 9], "no version 9")]:
        with pytest.raises(falcc_db.DatabaseError, match=message):
            falcc_db.prune(conn, delete=wrong)
    falcc_db.prune(conn, delete=[2])
    assert falcc_db.rollback(conn).version == 1
    assert "still needs" not in caplog.text
    falcc_db.prune(conn, delete=[3])
    assert (
        "falcc_decisions still needs it to decide or explain its entries again: 20" in caplog.text
    )
    assert falcc_db.deploy(conn, by_debt(1.0)).version == 4
    assert falcc_db.versions(conn).version.tolist() == [1, 4]
    falcc_db.uninstall(conn)
    falcc_db.prune(conn, delete=[4])
    assert falcc_db.versions(conn).version.tolist() == [1]


def test_the_commands(tmp_path):
    always(True).save(tmp_path / "model.json")

    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, "--db", str(tmp_path / "models.duckdb")])

    run("deploy", "--model", str(tmp_path / "model.json"))
    assert run("prune").stdout == "Objects dropped: 0\n"
    assert "is serving, so nothing was deleted" in run("prune", "--delete", "1").output
    assert run("uninstall").exit_code == run("versions").exit_code == 0
    assert run("uninstall", "--versions").stdout == "Objects dropped: 3\n"
    assert "no model named" in run("versions").output


def test_other_models_and_the_users_objects_are_left_alone(postgres):
    load_loans(postgres, 10)
    for name in ("falcc_", "falcc__x"):
        falcc_db.deploy(postgres.conn, always(True), name=name)
    postgres.conn.execute("CREATE TABLE falcc_log (); CREATE TABLE falcc__notes ()")
    theirs = objects(postgres)
    falcc_db.deploy(postgres.conn, always(False))
    postgres.conn.execute("CREATE VIEW decided AS SELECT falcc_predict(a) FROM applicants a")
    with pytest.raises(falcc_db.DatabaseError, match=r"view public\.decided depends"):
        falcc_db.uninstall(postgres.conn)
    falcc_db.check(postgres.conn)
    postgres.conn.execute("DROP VIEW decided")
    falcc_db.uninstall(postgres.conn, versions=True)
    assert objects(postgres) == theirs


def test_a_second_engineer_is_told_what_to_ask_for_and_then_shares_the_model(postgres, server):
    psycopg = require_module("psycopg")
    falcc_db.deploy(postgres.conn, always(False))
    postgres.conn.execute("GRANT ALL ON SCHEMA public TO reader")
    with (
        psycopg.connect(postgres.url.replace("owner", "reader")) as second,
        psycopg.connect(server("postgres", "postgres"), autocommit=True) as admin,
    ):
        with pytest.raises(
            falcc_db.DatabaseError, match=r"GRANT owner TO reader( WITH SET TRUE)?$"
        ):
            falcc_db.deploy(second, always(True))
        admin.execute("GRANT owner TO reader")
        try:
            second.execute("SELECT 1")
            falcc_db.deploy(second, always(True))
            assert second.execute("SELECT current_user").fetchall() == [("reader",)]
            second.commit()
        finally:
            second.rollback()
            admin.execute("REVOKE owner FROM reader")
    falcc_db.deploy(postgres.conn, version=2)
    users = postgres.rows("SELECT deployed_by FROM falcc_deployments ORDER BY deployment")
    assert users == [("owner",), ("reader",), ("owner",)]


def test_a_role_that_may_not_read_the_sensitive_columns_scores_with_a_blind_model(postgres):
    load_loans(postgres, 10)
    falcc_db.deploy(postgres.conn, always(True))
    postgres.conn.execute(
        "GRANT SELECT (id, income) ON applicants TO reader;GRANT SELECT ON falcc_versions TO reader"
    )
    url = postgres.url.replace("owner", "reader")
    result = CliRunner().invoke(main, ["predict", "applicants", "--db", url])
    scored = pd.read_csv(io.StringIO(result.stdout))
    assert list(scored)[:3] == ["id", "income", "falcc_prediction"]
    assert scored.falcc_prediction.tolist() == [True] * 10
