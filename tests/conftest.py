import duckdb
import pytest

import falcc_db
from falcc_db.datasets import make_loans
from tests.support import loan_model


@pytest.fixture
def conn():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture
def deployed(conn):
    """A database with the table `applicants`, in which `loan_model()` serves."""
    conn.from_df(make_loans(300, seed=1)).create("applicants")
    falcc_db.deploy(conn, loan_model())
    return conn
