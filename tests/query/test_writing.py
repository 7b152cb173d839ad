"""What the plain query refuses, how it names a table, and the command that prints it."""

import os
import re
import subprocess
from dataclasses import replace

import duckdb
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.engines.lookup import WRITERS
from falcc_db.schema.columns import Column
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, Term
from tests.clients.test_examples import installed  # noqa: F401
from tests.engines.cases import load_loans
from tests.engines.databases import DuckDB
from tests.sql.test_faults import by_hand
from tests.support import loan_model, unavailable, with_model

LINEAR = Scorer.of([], [Term("x", 1.0)])


def with_columns(scorer, *columns):
    return with_model(replace(by_hand(scorer).model_, features=columns))


def command(*arguments):
    return CliRunner().invoke(main, ["query", *map(str, arguments)])


@pytest.mark.thorough
@pytest.mark.parametrize("dialect", WRITERS)
def test_a_blind_model_never_names_a_sensitive_column(dialect):
    for check in (False, True):
        query = falcc_db.query(
            loan_model(blind=True), "t", dialect=dialect, reasons=True, check=check
        )
        assert "income" in query
        assert "sex" not in query
        assert "race" not in query


@pytest.mark.parametrize(
    ("table", "written"),
    [
        ("Risk.Applicants", '"risk"."applicants"'),
        ('"Risk"."a.b""c"', '"Risk"."a.b""c"'),
        ("t; DROP TABLE u", '"t; DROP TABLE u"'),
    ],
)
def test_a_table_is_named_as_in_a_query_and_stays_a_name(table, written):
    assert f"FROM {written} AS" in falcc_db.query(by_hand(LINEAR), table, dialect="postgres")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "a..b"}, "not a table's name"),
        ({"dialect": "oracle"}, "no dialect 'oracle'.*sqlite"),
        ({"reasons": True}, "no baseline"),
        ({"favorable": "perhaps"}, "not a value of the label"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(falcc_db.OptionError, match=message):
        falcc_db.query(by_hand(LINEAR), **{"table": "t"} | options)


def test_dates_in_sqlite_are_iso_text_with_any_zone(sqlite):
    model = by_hand(Scorer.of([Split(AtMost("x", 18262.5), -1.0, 1.0)]), kind="date")
    query = f"SELECT falcc_prediction FROM ({falcc_db.query(model, 't', dialect='sqlite')})"
    times = ["2020-01-01 12:00", "2020-01-01T21:00:00.000001+09:00", "2020-01-01 11:59:59.9999Z"]
    sqlite.load("t", {"x": "DATE"}, {"x": [*times, "2020-01-02", None]})
    assert sqlite.rows(query) == [(0,), (1,), (0,), (1,), (None,)]
    for wrong in ("01/02/2020", "2020-02-31", 20200102, "now"):
        sqlite.conn.execute("UPDATE t SET x = ?", [wrong])
        with pytest.raises(Exception, match="held dates"):
            sqlite.rows(query)


def test_the_command_prints_a_stored_version(deployed_file, sqlite):
    load_loans(sqlite, 5)
    options = ["applicants", "--db", deployed_file, "--dialect", "sqlite"]
    printed = command(*options).stdout
    assert sqlite.rows(f"SELECT DISTINCT falcc_version FROM ({printed})") == [(1,)]
    assert sqlite.rows(command(*options, "--check").stdout) == []


@pytest.mark.thorough
def test_dbt_files_of_the_user_are_left_alone(deployed_file, tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: mine\n")
    for _ in range(2):
        assert command("t", "--db", deployed_file, "--dbt", tmp_path).exit_code == 0
    assert (tmp_path / "dbt_project.yml").read_text() == "name: mine\n"
    (tmp_path / "models" / "falcc_scores.sql").write_text("SELECT 1")
    assert "left alone" in command("t", "--db", deployed_file, "--dbt", tmp_path).stderr
    assert (tmp_path / "models" / "falcc_scores.sql").read_text() == "SELECT 1"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("test-paths: []", "test-paths in .* at least one folder"),
        ("macro-paths: lib", "macro-paths in .* must list"),
        ("model-paths: [\"{{ env_var('MODELS') }}\"]", "model-paths in .* no Jinja"),
        ("name: [mine", "not valid YAML"),
        ("", "no settings"),
    ],
)
def test_nothing_is_written_where_dbt_might_not_look(deployed_file, tmp_path, settings, message):
    (tmp_path / "dbt_project.yml").write_text(settings)
    assert re.search(message, command("t", "--db", deployed_file, "--dbt", tmp_path).stderr)
    assert not list(tmp_path.rglob("*.sql"))


def dbt_build(installed, folder, target, *options):  # noqa: F811
    profile = f"default: {{target: it, outputs: {{it: {{{target}}}}}}}"
    (folder / "profiles.yml").write_text(profile)
    environment = os.environ | {"DO_NOT_TRACK": "1"}
    arguments = [installed("bin/dbt"), "build", *options]
    return subprocess.run(
        arguments, cwd=folder, env=environment, capture_output=True, text=True
    ).stdout


def test_dbt_runs_the_check_in_a_project_with_its_own_folders_and_model(installed, tmp_path):  # noqa: F811
    (tmp_path / "dbt_project.yml").write_text(
        "name: mine\nprofile: default\nmodel-paths: [staging, marts]\n"
        "macro-paths:\n  - lib/macros\ntest-paths: ['checks']\n"
    )
    mine = "{% call falcc_score() %}{{ ref('people') }}{% endcall %}"
    (tmp_path / "marts").mkdir()
    (tmp_path / "marts/people.sql").write_text("SELECT 5 AS x")
    (tmp_path / "marts/falcc_scores.sql").write_text(mine)
    falcc_db.deploy(tmp_path / "models.duckdb", by_hand(LINEAR))
    for _ in range(2):
        assert command("t", "--db", tmp_path / "models.duckdb", "--dbt", tmp_path).exit_code == 0
    assert (tmp_path / "marts/falcc_scores.sql").read_text() == mine
    built = dbt_build(installed, tmp_path, "type: duckdb, path: w.duckdb")
    assert "PASS falcc_matches_python" in built, built
    with duckdb.connect(tmp_path / "w.duckdb") as conn:
        assert conn.sql("SELECT x, falcc_prediction FROM falcc_scores").fetchall() == [(5, True)]


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_the_dbt_project_builds_and_its_test_passes(installed, request, engine, tmp_path):  # noqa: F811
    if not any(installed("lib").glob(f"*/site-packages/dbt/adapters/{engine}")):
        unavailable(f"dbt-{engine} is not installed: run .ci/install-clients")
    tags = ("{{ 1 + 1 }}", "{% endraw %}", "{# a #}", "a\r\nb")
    scorer = Scorer.of([Split(OneOf("x", tags[::3]), 1.0, -1.0)])
    with duckdb.connect(tmp_path / "models.duckdb") as conn:
        falcc_db.deploy(conn, with_columns(scorer, Column("x", "text", categories=tags)))
    options = ["--db", tmp_path / "models.duckdb", "--dialect", engine, "--dbt", tmp_path]
    assert command("people", *options).exit_code == 0
    if engine == "postgres":
        database = request.getfixturevalue(engine)
        target = f"host: '{database.conn.info.host}', port: 5432, dbname: postgres, schema: public"
        target += ", user: owner, password: open-sesame"
    else:
        database, target = DuckDB(duckdb.connect(tmp_path / "w.duckdb")), "path: w.duckdb"
    database.load("people", {"x": "VARCHAR"}, {"x": list(tags)})
    if engine == "duckdb":
        database.conn.close()
    built = dbt_build(installed, tmp_path, f"type: {engine}, {target}")
    assert "PASS=2 " in built, built
    # A view's readers would wait for PostgreSQL to compile it.
    assert f"sql {'table' if engine == 'postgres' else 'view'} model" in built
    if engine == "duckdb":
        database = DuckDB(duckdb.connect(tmp_path / "w.duckdb"))
    decided = database.rows("SELECT x, falcc_prediction, falcc_status FROM falcc_scores")
    assert sorted(decided) == sorted((tag, tag in tags[::3], "ok") for tag in tags)
    if engine == "duckdb":
        database.conn.close()

    (tmp_path / "models/applicants.sql").write_text("SELECT * FROM people")
    (tmp_path / "models/falcc_scores.sql").write_text(
        "{% call falcc_score() %}{{ ref('applicants') }}{% endcall %}"
    )
    built = dbt_build(installed, tmp_path, f"type: {engine}, {target}", "--empty")
    assert "PASS=3 " in built, built
    if engine == "duckdb":
        database = DuckDB(duckdb.connect(tmp_path / "w.duckdb"))
    assert database.rows("SELECT falcc_prediction FROM falcc_scores") == []
    database.conn.close()
