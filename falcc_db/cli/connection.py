"""The options that say which database and model a command works on."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

import click

from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.engines.duckdb.engine import open_file
from falcc_db.engines.engine import Engine
from falcc_db.engines.lookup import engine_for
from falcc_db.engines.urls import is_postgres_url, names_a_server, without_password
from falcc_db.errors import DatabaseError, OptionError

Command = TypeVar("Command", bound=Callable[..., Any])
Mode = Literal["read", "write", "create"]
_SCHEMA = "falcc_db.schema"

name_option = click.option(
    "--name",
    default=DEFAULT_NAME,
    show_default=True,
    help="The model's name, which starts the names of its tables and macros.",
)


def db_option(command: Command) -> Command:
    """--db, which the command passes to `connected`, and --schema, which that finds by itself."""

    def remember(context: click.Context, _: click.Parameter, schema: str | None) -> None:
        context.meta[_SCHEMA] = schema

    db = click.option(
        "--db", required=True, metavar="FILE|URL", help="A DuckDB file, or a postgresql:// URL."
    )
    schema = click.option(
        "--schema",
        metavar="NAME",
        callback=remember,
        expose_value=False,
        help="The PostgreSQL schema that holds the model.  [default: the current one]",
    )
    return db(schema(command))


def _schema() -> str | None:
    context = click.get_current_context(silent=True)
    return context.meta.get(_SCHEMA) if context else None


def db_arguments(db: str) -> list[str]:
    """The options that lead another command to the same database, fit to be shown."""
    schema = _schema()
    return ["--db", without_password(db), *(["--schema", schema] if schema else [])]


def db_files(db: str) -> list[Path]:
    """The file that an output must not replace. An error about a URL as a path would show it."""
    return [] if names_a_server(db) else [Path(db)]


def connected(db: str, mode: Mode) -> AbstractContextManager[Engine]:
    if is_postgres_url(db):
        return _to_postgres(db, mode)
    if names_a_server(db):
        # It is not repeated, since it may hold a password.
        raise OptionError("--db takes a DuckDB file, or a URL that starts with postgresql://.")
    return _to_file(db, mode)


@contextmanager
def _to_postgres(url: str, mode: Mode) -> Iterator[Engine]:
    try:
        from falcc_db.engines.postgres.login import open_url
    except ImportError as error:
        raise DatabaseError(
            f"PostgreSQL needs psycopg ({error}). Install falcc-db with the extra [postgres]."
        ) from error
    with open_url(url, read_only=mode == "read") as conn:
        yield engine_for(conn, _schema())


@contextmanager
def _to_file(db: str, mode: Mode) -> Iterator[Engine]:
    """A file that this call created is removed again if the block fails."""
    path = Path(db)
    is_new = not path.exists()
    if is_new and mode != "create":
        raise DatabaseError(f"There is no database {db}. Check the path, or train into it first.")
    # An absolute path is always a file: DuckDB gives other meanings to names such as :memory:.
    conn = open_file(str(path.absolute()), read_only=mode == "read")
    try:
        with conn:
            yield engine_for(conn, _schema())
    except Exception:
        if is_new:
            path.unlink(missing_ok=True)
        raise
