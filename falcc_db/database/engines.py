"""Which engine serves a connection."""

from typing import Any

import duckdb

from falcc_db.compiler import duckdb_script
from falcc_db.database.duckdb_engine import DuckDBEngine
from falcc_db.database.engine import Engine
from falcc_db.errors import DatabaseError

SCRIPTS = {"duckdb": duckdb_script.script}
"""By dialect: a deployment as a script for the engine's own client."""


def engine_for(conn: Any) -> Engine:
    if isinstance(conn, Engine):
        return conn
    if isinstance(conn, duckdb.DuckDBPyConnection):
        return DuckDBEngine(conn)
    raise DatabaseError(
        f"Expected a database connection, but got {type(conn).__name__}. "
        "Give the result of duckdb.connect(path)."
    )
