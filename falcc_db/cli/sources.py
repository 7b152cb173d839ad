"""SOURCE, which is a table, a view or a file."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

from falcc_db.cli.command import Flag, is_typed
from falcc_db.cli.connection import connected
from falcc_db.cli.terminal import showing_progress
from falcc_db.database.registry import Registry
from falcc_db.engines.engine import Engine
from falcc_db.engines.opening import Mode
from falcc_db.errors import DataError
from falcc_db.files.notation import Notation
from falcc_db.options.declaring import Section, declared
from falcc_db.sources.source import is_file, paths_named

dry_run_flag = click.option(
    "--dry-run",
    cls=Flag,
    section=Section.FIRST,
    is_flag=True,
    help="Only print each column's role and every problem.",
)


@contextmanager
def reading(
    db: str | None, mode: Mode, options: dict[str, Any], *sources: str
) -> Iterator[Registry | None]:
    """Open --db, if it was given, for work on the sources that shows its progress."""
    with connected(db, mode) if db else nullcontext() as registry, showing_progress():
        if registry:
            settle_sources(registry.engine, options, *sources)
        yield registry


def settle_sources(engine: Engine, options: dict[str, Any], *sources: str) -> list[Path]:
    """List the files that the sources name. With none, drop a TOML file's options for files."""
    for source in sources:
        if not is_file(source, engine) and paths_named(source):
            raise DataError(
                f"{source} is both a file and a table. Give ./{source} for the one, "
                f"or '{engine.source(source)}' for the other."
            )
    paths = [path for source in sources for path in paths_named(source)]
    if not paths and not is_typed(*declared(Notation)):
        for name in declared(Notation):
            options.pop(name, None)
    return paths
