"""The command line with a PostgreSQL URL."""

import io

import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.engines.urls import without_password
from tests.engines.cases import every_type, load_loans
from tests.engines.databases import POSITION
from tests.support import SCORED, as_list, loan_model


def run(*arguments, fails=False):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    assert "sesame" not in result.output
    return result


def test_every_command_in_a_chosen_schema(postgres, tmp_path):
    frame = load_loans(postgres, 600)
    postgres.conn.execute("CREATE SCHEMA risk")
    db = ["--db", postgres.url, "--schema", "risk"]
    columns = ["--label=approved", "--sensitive=sex", "--exclude=id", f"--exclude={POSITION}"]
    trained = run("train", "applicants", *db, *columns, "--favorable=true").output
    assert "postgresql://owner@/postgres?host=" in trained
    assert trained.endswith("--schema risk\n")
    run("deploy", *db)
    model = falcc_db.load_version(postgres.conn, schema="risk")
    loan_model().save(tmp_path / "model.json")
    assert "Version 2" in run("deploy", *db, "--force", "--model", tmp_path / "model.json").output
    assert "Version 1" in run("rollback", *db).output
    assert len(run("versions", *db).stdout.splitlines()) == 3
    frame.to_csv(tmp_path / "people.csv", index=False)
    for source in ("applicants", tmp_path / "people.csv"):
        scored = pd.read_csv(io.StringIO(run("predict", source, *db).stdout))
        assert scored.falcc_prediction.tolist() == model.predict(frame).tolist()
    run("audit", "applicants", *db, "--html", tmp_path / "audit.html")
    assert "sesame" not in (tmp_path / "audit.html").read_text(encoding="utf-8")
    for command in ("audit", "compare"):
        of_table, of_file = (
            run(command, source, *db).stdout for source in ("applicants", tmp_path / "people.csv")
        )
        assert of_file.replace("people.csv", "applicants") == of_table
    script = run("sql", *db, "--dialect=postgres", "--target-schema=live").stdout
    assert 'FUNCTION "live"."falcc_predict"' in script


def test_predict_keeps_awkward_names_values_and_types(postgres, tmp_path):
    case, output = every_type(), tmp_path / "scored.parquet"
    frame = postgres.load("people", case.table.types, case.applicants)
    falcc_db.deploy(postgres.conn, case.model)
    run("predict", "people", "--db", postgres.url, "--output", output)
    scored = pq.read_table(output).to_pydict()
    assert list(scored) == [*frame, POSITION, *SCORED]
    for name, values in pd.concat([frame, case.model.decide(frame)], axis=1).items():
        assert as_list(pd.Series(scored[name], dtype=object)) == as_list(values), name
    postgres.conn.execute("DELETE FROM people")
    assert "with version 1: 0" in run("predict", "people", "--db", postgres.url).stderr


@pytest.mark.parametrize(
    ("login", "query", "message"),
    [
        ("owner:wrong-sesame", "", "password authentication failed"),
        ("owner", "&password=wrong-sesame", "password authentication failed"),
        ("owner:sesame%zz", "", "Cannot read the URL"),
        ("owner:open@sesame", "", "Cannot read the URL"),
        ("owner:sesame/open", "", "Cannot read the URL"),
        ("owner:open-sesame", "&colour=blue", "Cannot read the URL"),
    ],
)
def test_a_failed_connection_does_not_show_the_password(server, login, query, message):
    url = server(login, "postgres") + query
    assert message in run("versions", "--db", url, fails=True).output


def test_a_url_without_its_password_still_leads_to_the_database():
    url = "postgres://me:a%40b?c@localhost:5433/db?sslmode=require&%70assword=x&sslpassword=y"
    assert without_password(url) == "postgres://me@localhost:5433/db?sslmode=require"
