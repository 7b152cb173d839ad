"""Which engine serves a connection. Each folder here defines one, in its module `engine`."""

import importlib
import pkgutil
from pathlib import Path
from typing import Any

from falcc_db.engines.engine import Engine, class_name
from falcc_db.errors import DatabaseError, OptionError

ENGINES: dict[str, type[Engine]] = {
    module.name: importlib.import_module(f"{__package__}.{module.name}.engine").ENGINE
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.ispkg
}
"""The engines by their dialects. Each loads without its driver, which a script does not need."""


def engine_for(conn: Any, schema: str | None = None) -> Engine:
    """`schema` is where our tables and functions are, if not in the connection's current one."""
    if isinstance(conn, Engine):
        return conn
    classes = set(map(class_name, type(conn).__mro__))
    for engine in ENGINES.values():
        if engine.connection_class in classes:
            return engine(conn, schema)
    raise DatabaseError(
        f"Expected a database connection, but got {type(conn).__name__}. "
        "Give the result of duckdb.connect(path) or psycopg.connect(url), or a SparkSession."
    )


def engine_of_frame(rows: Any, schema: str | None) -> Engine:
    for engine in ENGINES.values():
        if engine.frame_connection in dir(type(rows)):
            return engine(getattr(rows, engine.frame_connection), schema)
    raise OptionError(
        f"Give score a Spark DataFrame, not {type(rows).__name__}. "
        "For a pandas one, call the classifier's decide."
    )
