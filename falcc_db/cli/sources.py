"""SOURCE, which is a table, a view or a file, and the options that say how to read a file."""

from pathlib import Path
from typing import Any

import click

from falcc_db.cli.command import is_typed
from falcc_db.cli.flags import flags_of
from falcc_db.display import printable
from falcc_db.engines.engine import Engine
from falcc_db.errors import DataError
from falcc_db.files.file import File
from falcc_db.files.notation import Notation
from falcc_db.options.declaring import declared
from falcc_db.sources.source import is_file, paths_named, require_no_notation

file_options = flags_of(Notation, without=["text"])
"""These are for scoring, where the model says which columns are text."""


def pop_notation(options: dict[str, Any]) -> Notation:
    return Notation.of({name: options.pop(name) for name in declared(Notation) if name in options})


def settle_sources(engine: Engine, options: dict[str, Any], *sources: str) -> None:
    """Check the sources, and drop a TOML file's options for files if none of them is a file."""
    paths = [files_named(engine, source, Notation()) for source in sources]
    if not any(paths) and not is_typed(*declared(Notation)):
        pop_notation(options)


def files_named(engine: Engine, source: str, notation: Notation) -> list[Path]:
    """List the files that SOURCE names. There are none if it is a table or a view."""
    if is_file(source, engine):
        return paths_named(source)
    if paths_named(source):
        raise DataError(
            f"{source} is both a file and a table. Give ./{source} for the one, "
            f"or '{engine.source(source)}' for the other."
        )
    if is_typed(*declared(Notation)):
        require_no_notation(source, notation)
    return []


def echo_notes(file: File) -> None:
    for note in file.notes:
        click.echo(printable(note), err=True)
