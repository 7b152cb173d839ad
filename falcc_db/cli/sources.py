"""SOURCE, which is a table, a view or a file, and the options that say how to read a file."""

from pathlib import Path
from typing import Any

import click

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


def require_unambiguous(engine: Engine, source: str) -> None:
    """On the command line, nothing but its text tells a file from a table."""
    if not is_file(source, engine) and paths_named(source):
        raise DataError(
            f"{source} is both a file and a table. Give ./{source} for the one, "
            f"or '{engine.source(source)}' for the other."
        )


def files_named(engine: Engine, source: str, notation: Notation) -> list[Path]:
    """List the files that SOURCE names. There are none if it is a table or a view."""
    require_unambiguous(engine, source)
    if not (paths := paths_named(source)):
        require_no_notation(source, notation)
    return paths


def echo_notes(file: File) -> None:
    for note in file.notes:
        click.echo(printable(note), err=True)
