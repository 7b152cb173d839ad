"""Which engine serves a connection. Each folder here defines one, in its module `engine`."""

import importlib
import pkgutil
from pathlib import Path
from typing import Any

from falcc_db.engines.engine import Engine, class_name
from falcc_db.errors import DatabaseError

ENGINES: dict[str, type[Engine]] = {
    module.name: importlib.import_module(f"{__package__}.{module.name}.engine").ENGINE
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.ispkg
}
"""By dialect. Each module loads without its driver, which a script does not need."""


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
