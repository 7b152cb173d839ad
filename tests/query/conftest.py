import sqlite3
from contextlib import closing

import pytest

from tests.engines.conftest import duck, postgres, server  # noqa: F401
from tests.query.warehouses import SQLite

WAREHOUSES = ["duck", "sqlite", "postgres"]
"""Each names a fixture that gives an empty database."""


@pytest.fixture(params=WAREHOUSES)
def warehouse(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as conn:
        yield SQLite(conn)
