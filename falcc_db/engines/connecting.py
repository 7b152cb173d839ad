"""Turn a URL, or an engine or connection of SQLAlchemy's, into one of our engines."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from falcc_db.engines.engine import Engine, class_name
from falcc_db.engines.lookup import engine_for
from falcc_db.engines.opening import Mode as Mode
from falcc_db.engines.opening import open_path, open_server
from falcc_db.engines.urls import is_our_url, local_file, located, located_by_sqlalchemy
from falcc_db.errors import DatabaseError


@contextmanager
def connection(given: Any, mode: Mode, schema: str | None = None) -> Iterator[Engine]:
    """Close what was opened here, and nothing else."""
    with ExitStack() as stack:
        if _is_sqlalchemy(given, "URL"):
            given = located_by_sqlalchemy(given)
        elif is_our_url(given):
            given = located(given)
        if is_our_url(given):
            given = stack.enter_context(open_server(given, mode))
        elif isinstance(given, Path):
            given = stack.enter_context(open_path(local_file(given), mode))
        elif _is_sqlalchemy(given, "Engine"):
            given = _underneath(stack.enter_context(_checked_out(given)))
        elif _is_sqlalchemy(given, "Connection"):
            given = _underneath(given)
        yield engine_for(given, schema)


def _is_sqlalchemy(given: object, name: str) -> bool:
    return f"sqlalchemy.{name}" in map(class_name, type(given).__mro__)


def _checked_out(engine: Any) -> Any:
    from sqlalchemy.exc import DBAPIError

    _require_our_driver(engine.dialect)
    if engine.dialect.driver == "duckdb_engine":
        local_file(engine.url.database or "")
    try:
        return engine.connect()
    except DBAPIError as error:
        raise DatabaseError(f"The SQLAlchemy engine cannot connect: {error.orig}") from error


def _underneath(conn: Any) -> Any:
    """The driver's connection, inside the caller's transaction if they have begun one."""
    if conn.closed:
        raise DatabaseError("The SQLAlchemy connection is closed. Give an open one, or the engine.")
    _require_our_driver(conn.dialect)
    driver = conn.connection.driver_connection
    if conn.dialect.driver == "duckdb_engine":
        # Its wrapper hides the connection, but hands out the connection's own methods.
        return driver.sql.__self__
    if conn.in_transaction() and driver.info.transaction_status.name == "IDLE":
        # psycopg begins with the first statement. Until then it would commit ours at once.
        conn.exec_driver_sql("SELECT 1")
    return driver


def _require_our_driver(dialect: Any) -> None:
    if dialect.driver not in ("duckdb_engine", "psycopg"):
        raise DatabaseError(
            f"falcc_db cannot work through {dialect.name}+{dialect.driver}. Give SQLAlchemy a URL "
            "that starts with postgresql+psycopg:// or duckdb:///. To score in another engine, "
            "use falcc_db.query."
        )
