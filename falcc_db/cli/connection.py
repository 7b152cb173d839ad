"""The options that say which database and model a command works on."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import click

from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.engines.engine import Engine
from falcc_db.engines.opening import Mode, opened
from falcc_db.engines.urls import names_a_server, without_password

Command = TypeVar("Command", bound=Callable[..., Any])
_SCHEMA = "falcc_db.schema"


def model_options(command: Command, *, required: bool = True) -> Command:
    """Add --db, --schema and --name. A command passes --db to `connected`, which finds --schema."""

    def remember(context: click.Context, _: click.Parameter, schema: str | None) -> None:
        context.meta[_SCHEMA] = schema

    db = click.option(
        "--db", required=required, metavar="FILE|URL", help="A DuckDB file, or a postgresql:// URL."
    )
    schema = click.option(
        "--schema",
        metavar="NAME",
        callback=remember,
        expose_value=False,
        help="The PostgreSQL schema that holds the model.  [default: the current one]",
    )
    name = click.option(
        "--name",
        default=DEFAULT_NAME,
        show_default=True,
        help="The model's name, which starts the names of its tables and macros.",
    )
    return db(schema(name(command)))


def _schema() -> str | None:
    context = click.get_current_context(silent=True)
    return context.meta.get(_SCHEMA) if context else None


def db_arguments(db: str) -> list[str]:
    """Return the options that lead another command to the same database, without a password."""
    schema = _schema()
    return ["--db", without_password(db), *(["--schema", schema] if schema else [])]


def db_files(db: str) -> list[Path]:
    """Return the database's file, if it is one, so that an output can avoid replacing it."""
    return [] if names_a_server(db) else [Path(db)]


def connected(db: str, mode: Mode) -> AbstractContextManager[Engine]:
    return opened(db, mode, _schema())
