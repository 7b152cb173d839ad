"""The options that say which database and model a command works on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import click

from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.duckdb_engine import DuckDBEngine, open_file
from falcc_db.database.engine import Engine
from falcc_db.errors import DatabaseError

db_option = click.option("--db", required=True, metavar="FILE", help="The DuckDB database.")
name_option = click.option(
    "--name",
    default=DEFAULT_NAME,
    show_default=True,
    help="The model's name, which starts the names of its tables and macros.",
)


@contextmanager
def connected(db: str, mode: Literal["read", "write", "create"]) -> Iterator[Engine]:
    """A file that this call created is removed again if the block fails."""
    path = Path(db)
    is_new = not path.exists()
    if is_new and mode != "create":
        raise DatabaseError(f"There is no database {db}. Check the path, or train into it first.")
    # An absolute path is always a file: DuckDB gives other meanings to names such as :memory:.
    conn = open_file(str(path.absolute()), read_only=mode == "read")
    try:
        with conn:
            yield DuckDBEngine(conn)
    except Exception:
        if is_new:
            path.unlink(missing_ok=True)
        raise
