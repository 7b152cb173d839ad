"""SOURCE, which is a table, a view or a file, and the options that say how to read a file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from falcc_db.database.registry import Registry
from falcc_db.display import printable
from falcc_db.engines.duckdb.engine import DuckDBEngine
from falcc_db.engines.engine import Engine
from falcc_db.errors import DataError, OptionError
from falcc_db.files.file import File
from falcc_db.files.loading import (
    FORMATS,
    for_scoring,
    loaded,
    open_table,
    private_engine,
    with_the_rest,
)
from falcc_db.files.notation import Notation
from falcc_db.schema.columns import Column

Command = TypeVar("Command", bound=Callable[..., Any])
LOADED = "falcc__file"

encoding_option = click.option(
    "--encoding", default="utf-8", show_default=True, metavar="NAME", help="A text file's encoding."
)
_FILE_OPTIONS = (
    encoding_option,
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read."),
    click.option("--decimal", type=click.Choice([".", ","]), help="A file's decimal mark."),
    click.option(
        "--percent", type=click.Choice(["fraction", "points"]), help="Read 5% as 0.05, or as 5."
    ),
    click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024."),
    click.option("--date-format", metavar="FORMAT", help="Of other dates, such as %d/%m/%y."),
    click.option("--missing", multiple=True, metavar="TEXT", help="It marks a gap. Repeatable."),
    click.option(
        "--literal", multiple=True, metavar="TEXT", help="It is a value, as NA may be. Repeatable."
    ),
    click.option(
        "--skip-footer",
        type=click.IntRange(min=0),
        metavar="N",
        help="Leave out a file's last N rows. 0 says that it has no total or footer.",
    ),
)


def file_options(command: Command) -> Command:
    """Every option that an error about a file may ask for. Each is a field of Notation."""
    for option in reversed(_FILE_OPTIONS):
        command = option(command)
    return command


def pop_notation(options: dict[str, Any]) -> Notation:
    names = [field.name for field in fields(Notation) if field.name in options]
    return Notation(**{name: options.pop(name) for name in names})


def file_named(engine: Engine, source: str, notation: Notation) -> Path | None:
    """The file that SOURCE names, or None for a table or view."""
    path = Path(source)
    try:
        is_file = path.exists() and not path.is_dir()
    except OSError:  # A table's name may be too long for a path.
        is_file = False
    try:
        table = engine.source(source)
    except DataError:
        if is_file:
            return path
        if path.suffix.lower() in FORMATS or len(path.parts) > 1:
            raise DataError(f"There is no file {source}. Check the path.") from None
        raise
    if is_file:
        raise DataError(
            f"{source} is both a file and a table. Give ./{source} for the one, "
            f"or '{table}' for the other."
        )
    if notation != Notation():
        raise OptionError(
            f"{source} is a table or view, so the options for reading a file would have no effect. "
            "Leave them out."
        )
    return None


def echo_notes(file: File) -> None:
    for note in file.notes:
        click.echo(printable(note), err=True)


@contextmanager
def scoring_source(
    registry: Registry,
    versions: Iterable[int],
    source: str,
    columns: Sequence[Column],
    **notation: Any,
) -> Iterator[tuple[Engine, str]]:
    """Yield an engine that holds the versions, and the name under which it has SOURCE's rows.

    A file stays on this machine, whichever database holds the model. `notation` takes the values
    of `file_options`.
    """
    settled = Notation(**notation)
    path = file_named(registry.engine, source, settled)
    if path is None:
        yield registry.engine, source
        return
    with private_engine() as engine:
        for version in versions:
            Registry(engine, registry.names).add(registry.load(version), version)
        with file_as_table(engine, path, columns, settled) as table:
            yield engine, table


@contextmanager
def file_as_table(
    engine: DuckDBEngine, path: Path, columns: Sequence[Column], notation: Notation
) -> Iterator[str]:
    """`columns` get the model's names and types, and the rest are as they were written."""
    file = open_table(path, notation, [column.name for column in columns])
    with loaded(engine, LOADED, file, with_the_rest(file, for_scoring(file, columns))):
        echo_notes(file)
        yield LOADED
