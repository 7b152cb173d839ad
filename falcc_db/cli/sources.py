"""SOURCE, which is a table, a view or a file."""

from pathlib import Path
from typing import Any

from falcc_db.cli.command import is_typed
from falcc_db.engines.engine import Engine
from falcc_db.errors import DataError
from falcc_db.files.notation import Notation
from falcc_db.options.declaring import declared
from falcc_db.sources.source import is_file, paths_named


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
