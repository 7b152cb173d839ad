import shutil

import duckdb
import pytest

import falcc_db
from falcc_db.datasets import make_loans
from tests.support import loan_model, unavailable

OUTSIDE_PROGRAMS = {
    "postgres",
    "server",
    "spark",
    "pyspark",
    "clickhouse",
    "mariadb",
    "chromium",
    "installed",
}
"""The fixtures that need PostgreSQL, Spark, a browser or another database client."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as `external` the tests that `make test` leaves to `make test ALL=1`."""
    for item in items:
        needs = set(item.fixturenames)
        if "request" in needs and hasattr(item, "callspec"):
            # A test that runs on each engine is given a fixture's name, and requests it as it runs.
            names = [value for value in item.callspec.params.values() if isinstance(value, str)]
            needs |= {word for name in names for word in name.split("_")}
        if needs & OUTSIDE_PROGRAMS:
            item.add_marker("external")
        elif not item.get_closest_marker("xdist_group"):
            # A module's tests share fitted models, which each process would otherwise fit again.
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


@pytest.fixture
def chromium():
    return shutil.which("chromium") or unavailable("chromium is not installed")


@pytest.fixture
def conn():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture(scope="session")
def deployed_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("deployed") / "loans.duckdb"
    with duckdb.connect(path, config={"storage_compatibility_version": "latest"}) as connection:
        connection.from_df(make_loans(300, seed=1)).create("applicants")
        falcc_db.deploy(connection, loan_model())
    return path


@pytest.fixture
def deployed(conn, deployed_file):
    """A database with the table `applicants`, in which `loan_model()` serves."""
    conn.execute(f"ATTACH '{deployed_file}' AS original (READ_ONLY)")
    conn.execute("COPY FROM DATABASE original TO memory; DETACH original")
    return conn
