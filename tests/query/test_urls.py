"""A URL leads to the database that its own library would open, and never shows a secret."""

import traceback
from pathlib import Path
from urllib.parse import quote

import duckdb
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.engines.connecting import connection
from tests.engines.cases import always
from tests.query.test_connecting import sqlalchemy  # noqa: F401

SERVICES = [
    "md:loans?motherduck_token=sesame",
    "MD:loans?motherduck_token=sesame",
    "MotherDuck:sesame",
    "md:",
    " md:sesame",
    "./md:loans?motherduck_token=sesame",
    "loans.duckdb?motherduck_token=sesame",
    "ducklake:postgres:dbname=loans password=sesame",
    "s3://me:sesame@bucket/loans.duckdb",
    "mysql://me:sesame@/loans",
    "dbname=loans password=sesame",
    "Driver=x;PWD=sesame",
]


@pytest.fixture
def nothing_opens(monkeypatch, tmp_path):
    monkeypatch.setattr(duckdb, "connect", lambda *_, **__: pytest.fail("It connected."))
    monkeypatch.chdir(tmp_path)
    yield
    assert not list(tmp_path.iterdir())


def assert_refused(conn):
    with pytest.raises(falcc_db.DatabaseError) as refused:
        falcc_db.deploy(conn, always(True))
    assert "sesame" not in "".join(traceback.format_exception(refused.value))


@pytest.mark.thorough
@pytest.mark.parametrize("name", SERVICES)
def test_a_service_is_refused_unopened_and_unnamed(nothing_opens, name):
    for conn in (name, Path(name), f"duckdb:///{name}", f"duckdb:///{quote(name)}"):
        assert_refused(conn)
    for command in ("train t --label y --sensitive s", "versions", "predict t", "audit t", "demo"):
        for db in (name, f"duckdb:///{name}"):
            result = CliRunner().invoke(main, [*command.split(), "--db", db])
            assert result.exit_code == 1
            assert "DuckDB" in result.stderr
            assert "sesame" not in result.output


@pytest.mark.parametrize("name", SERVICES[:4])
def test_an_engine_for_motherduck_never_connects(sqlalchemy, nothing_opens, name):  # noqa: F811
    engine = sqlalchemy.create_engine(f"duckdb:///{name}")
    assert_refused(engine)
    assert_refused(engine.url)


@pytest.mark.parametrize("name", ["prêts 1+1.duckdb", "100%.duckdb", "%41.duckdb", "md:loans"])
def test_a_duckdb_url_names_the_file_itself(sqlalchemy, tmp_path, name):  # noqa: F811
    path = tmp_path / name
    falcc_db.deploy(sqlalchemy.URL.create("duckdb", database=str(path)), always(True))
    assert len(falcc_db.versions(f"duckdb:///{quote(str(path))}")) == 1
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("scheme", ["postgresql", "postgresql+psycopg"])
@pytest.mark.parametrize(
    "query",
    [
        "host={folder}&options=-c search_path=risk -c TimeZone=Etc/GMT%2B1",
        "host={folder}&options=-c+search_path%3Drisk+-c+TimeZone%3DEtc/GMT%2B1",
        "host={folder}&host={folder}/none&options={options}",
        "host={folder}:1&host={folder}:5432&host={folder}:2&options={options}",
        "host={folder},{folder}&port=1,5432&options={options}",
    ],
)
def test_a_postgres_url_connects_as_in_sqlalchemy(sqlalchemy, server, postgres, scheme, query):  # noqa: F811
    import psycopg

    options = quote("-c search_path=risk -c TimeZone=Etc/GMT+1")
    query = query.format(folder=postgres.conn.info.host, options=options)
    text = f"{scheme}://spaced:open sesame+1@/postgres?{query}"
    url = sqlalchemy.make_url(text)
    postgres.conn.execute("CREATE SCHEMA risk; GRANT USAGE ON SCHEMA risk TO PUBLIC")
    with psycopg.connect(server("postgres", "postgres"), autocommit=True) as admin:
        admin.execute("CREATE ROLE spaced LOGIN PASSWORD 'open sesame+1'")
        try:
            for given in (text, url, url.render_as_string(hide_password=False)):
                with connection(given, "read") as engine:
                    found = engine.rows("SELECT user, current_schema, current_setting('TimeZone')")
                assert found == [("spaced", "risk", "Etc/GMT+1")]
            result = CliRunner().invoke(main, ["versions", "--db", text])
            assert "Cannot" not in result.output
            assert "sesame" not in result.output
        finally:
            admin.execute("DROP ROLE spaced")


def test_a_failed_url_object_shows_no_password(sqlalchemy, postgres):  # noqa: F811
    assert_refused(sqlalchemy.make_url(postgres.url).set(password="shut sesame&="))
