"""The options that say which database and model a command works on."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.registry import Registry, registry_of
from falcc_db.engines.opening import Mode
from falcc_db.engines.urls import located, without_password

Command = TypeVar("Command", bound=Callable[..., Any])


def model_options(command: Command, *, required: bool = True) -> Command:
    """Add --db, --schema and --name. A command passes --db to `connected`, which finds the rest."""

    def remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
        context.meta[f"falcc_db.{option.name}"] = value

    db = click.option(
        "--db", required=required, metavar="FILE|URL", help="A DuckDB file, or a postgresql:// URL."
    )
    remembered = partial(click.option, callback=remember, expose_value=False)
    schema = remembered(
        "--schema",
        metavar="NAME",
        help="The PostgreSQL schema that holds the model.  [default: the current one]",
    )
    name = remembered(
        "--name",
        default=DEFAULT_NAME,
        show_default=True,
        help="The model's name, which starts the names of its tables and macros.",
    )
    return db(schema(name(command)))


def _given(option: str) -> Any:
    return click.get_current_context().meta[f"falcc_db.{option}"]


def db_arguments(db: str) -> list[str]:
    """Return the options that lead another command to the same model, without a password."""
    schema = ["--schema", _given("schema")] if _given("schema") else []
    name = [] if _given("name") == DEFAULT_NAME else ["--name", _given("name")]
    return ["--db", without_password(db), *schema, *name]


def model_arguments() -> dict[str, Any]:
    """Return the keywords that lead a function to the model, if it opens the database itself."""
    return {"name": _given("name"), "schema": _given("schema")}


def db_files(db: str) -> list[Path]:
    """Return the database's file, if it is one, so that an output can avoid replacing it."""
    return [place] if isinstance(place := located(db), Path) else []


def connected(db: str, mode: Mode) -> AbstractContextManager[Registry]:
    return registry_of(located(db), mode, **model_arguments())
