"""Which engine serves a connection. A driver is imported only by those who already use it."""

from collections.abc import Callable
from typing import Any

import duckdb

from falcc_db.compiler import duckdb_script
from falcc_db.compiler.postgres import script as postgres_script
from falcc_db.compiler.spark import script as spark_script
from falcc_db.database.duckdb_engine import DuckDBEngine
from falcc_db.database.engine import Engine
from falcc_db.errors import DatabaseError, OptionError

SCRIPTS: dict[str, Callable[..., str]] = {
    "duckdb": duckdb_script.script,
    "postgres": postgres_script.script,
    "spark": spark_script.script,
}
"""By dialect: a deployment as a script for the engine's own client."""


def engine_for(conn: Any, schema: str | None = None) -> Engine:
    """`schema` is where our tables and functions are, if not in the connection's current one."""
    if isinstance(conn, Engine):
        return conn
    if isinstance(conn, duckdb.DuckDBPyConnection):
        if schema is not None:
            raise OptionError("DuckDB keeps a model in the current schema. Choose that with USE.")
        return DuckDBEngine(conn)
    classes = {(each.__module__.partition(".")[0], each.__name__) for each in type(conn).__mro__}
    if ("psycopg", "Connection") in classes:
        from falcc_db.database.postgres_engine import PostgresEngine

        return PostgresEngine(conn, schema)
    if ("pyspark", "SparkSession") in classes:
        from falcc_db.database.spark_engine import SparkEngine

        return SparkEngine(conn, schema)
    raise DatabaseError(
        f"Expected a database connection, but got {type(conn).__name__}. "
        "Give the result of duckdb.connect(path) or psycopg.connect(url), or a SparkSession."
    )
