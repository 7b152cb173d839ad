"""`conn` may be a URL, or an engine or connection of SQLAlchemy's."""

import inspect
import sqlite3
import traceback

import duckdb
import pytest

import falcc_db
from falcc_db.datasets import make_loans
from tests.engines.cases import always
from tests.support import require_module


@pytest.fixture
def sqlalchemy():
    require_module("duckdb_engine")
    return require_module("sqlalchemy")


@pytest.fixture
def file_url(tmp_path):
    return f"duckdb:///{tmp_path}/models.duckdb"


@pytest.fixture
def postgres_url(postgres):
    return postgres.url.replace("postgresql:", "postgresql+psycopg:")


@pytest.fixture(params=["file_url", "postgres_url"])
def url(request):
    return request.getfixturevalue(request.param)


def test_a_url_is_opened_for_the_call(url):
    falcc_db.deploy(url, always(True))
    assert falcc_db.versions(conn=url).serving.tolist() == [True]
    falcc_db.check(url)


@pytest.mark.thorough
def test_both_tables_of_a_training_may_be_behind_urls(tmp_path):
    for name in ("history", "later"):
        with duckdb.connect(tmp_path / name) as conn:
            conn.from_df(make_loans(200, len(name))[["sex", "income", "approved"]]).create("loans")
    history, later = (f"duckdb:///{tmp_path / name}" for name in ("history", "later"))
    options = {"label": "approved", "sensitive": "sex", "n_regions": 1}
    falcc_db.train(history, "loans", validation=(later, "loans"), **options)
    # Only a file that nobody has open for writing can be opened read-only.
    with duckdb.connect(tmp_path / "history", read_only=True) as conn:
        assert len(falcc_db.versions(conn)) == 1


@pytest.mark.thorough
def test_every_function_that_takes_conn_opens_a_url():
    for name in falcc_db.__all__:
        function = getattr(falcc_db, name)
        if inspect.isfunction(function) and "conn" in inspect.signature(function).parameters:
            given = {"table": "t", "view": "v", "key": "id", "label": "y", "sensitive": "sex"}
            needed = {n: given[n] for n in inspect.signature(function).parameters if n in given}
            with pytest.raises(falcc_db.DatabaseError, match="is not a DuckDB database"):
                function(f"duckdb:///{__file__}", **needed)


@pytest.mark.thorough
def test_an_engine_commits_and_gets_its_connection_back(sqlalchemy, url):
    engine = sqlalchemy.create_engine(url)
    falcc_db.deploy(engine, always(True))
    assert engine.pool.checkedout() == 0
    engine.dispose()
    assert falcc_db.versions(engine.url).serving.tolist() == [True]


@pytest.mark.parametrize(("end", "versions"), [("commit", 2), ("rollback", 1)])
def test_in_postgres_the_caller_ends_their_transaction(sqlalchemy, postgres_url, end, versions):
    with sqlalchemy.create_engine(postgres_url, poolclass=sqlalchemy.NullPool).connect() as conn:
        falcc_db.deploy(conn, always(True))
        conn.begin()
        falcc_db.deploy(conn, always(False))
        getattr(conn, end)()
    assert len(falcc_db.versions(postgres_url)) == versions


def test_in_duckdb_an_open_transaction_is_left_as_it_is(sqlalchemy, file_url):
    with sqlalchemy.create_engine(file_url, poolclass=sqlalchemy.NullPool).connect() as conn:
        conn.exec_driver_sql("CREATE TABLE mine AS SELECT 7")
        with pytest.raises(falcc_db.DatabaseError, match="inside a transaction"):
            falcc_db.deploy(conn, always(True))
        conn.commit()
        assert conn.exec_driver_sql("FROM mine").all() == [(7,)]
    with pytest.raises(falcc_db.DatabaseError, match="is closed"):
        falcc_db.versions(conn)


def test_anything_else_is_told_what_to_pass():
    secret = "sesame"
    for conn in (f"mysql://me:{secret}@/loans", sqlite3.connect(":memory:")):
        with pytest.raises(falcc_db.DatabaseError, match="or a URL such as") as refused:
            falcc_db.deploy(conn, always(True))
        assert secret not in str(refused.value)
    conn.close()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("duckdb:///:memory:", "in memory would vanish"),
        ("duckdb:///loans.duckdb?access_mode=read_only&token=sesame", "takes no options"),
        ("duckdb://loans.duckdb", "three slashes"),
    ],
)
def test_a_duckdb_url_that_names_no_plain_file_is_told_why(url, cause):
    with pytest.raises(falcc_db.DatabaseError, match=cause) as refused:
        falcc_db.versions(url)
    assert "sesame" not in str(refused.value)


def test_another_driver_of_sqlalchemy_is_told_what_to_pass(sqlalchemy):
    with pytest.raises(falcc_db.DatabaseError, match=r"sqlite\+pysqlite.*postgresql\+psycopg"):
        falcc_db.versions(sqlalchemy.create_engine("sqlite://"))


def test_a_refused_password_is_not_shown(sqlalchemy, postgres_url):
    wrong = postgres_url.replace("open-sesame", "shut-sesame")
    for conn in (wrong, sqlalchemy.create_engine(wrong)):
        with pytest.raises(falcc_db.DatabaseError, match="authentication failed") as refused:
            falcc_db.versions(conn)
        assert "sesame" not in "".join(traceback.format_exception(refused.value))
