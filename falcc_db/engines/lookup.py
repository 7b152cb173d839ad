"""The engines, each of which has a folder here.

A folder's module `query` sets `WRITER` for the plain query. If models can be deployed there, its
modules `engine` and `deployer` set `ENGINE` and `DEPLOYER`. All load without the engine's driver.
"""

import importlib
import importlib.util
import pkgutil
from pathlib import Path
from typing import Any

from falcc_db.engines.deployer import Deployer
from falcc_db.engines.engine import Engine, class_name
from falcc_db.engines.query import QueryWriter
from falcc_db.errors import DatabaseError


def _by_dialect(module: str, attribute: str) -> dict[str, Any]:
    folders = [
        each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)]) if each.ispkg
    ]
    paths = {folder: f"{__package__}.{folder}.{module}" for folder in folders}
    return {
        folder: getattr(importlib.import_module(path), attribute)
        for folder, path in paths.items()
        if importlib.util.find_spec(path)
    }


ENGINES: dict[str, type[Engine]] = _by_dialect("engine", "ENGINE")
DEPLOYERS: dict[str, type[Deployer[Engine]]] = _by_dialect("deployer", "DEPLOYER")
WRITERS: dict[str, QueryWriter] = _by_dialect("query", "WRITER")


def engine_for(conn: Any, schema: str | None = None) -> Engine:
    """`schema` is where our tables and functions are, if not in the connection's current one."""
    if isinstance(conn, Engine):
        return conn
    classes = set(map(class_name, type(conn).__mro__))
    for engine in ENGINES.values():
        if engine.connection_class in classes:
            return engine(conn, schema)
    # A text is not repeated, since it may hold a password.
    raise DatabaseError(
        f"Expected a database connection, but got {type(conn).__name__}. Give a connection of "
        "duckdb or psycopg 3, a SparkSession, a SQLAlchemy engine or connection, or a URL such as "
        "duckdb:///loans.duckdb or postgresql://USER@HOST/DATABASE. To score in another engine, "
        "use falcc_db.query."
    )
