"""Score a table in DuckDB for a file, and find the files that the table may stand for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from glob import iglob
from pathlib import Path

from falcc_db.engines.engine import Engine
from falcc_db.engines.export import SCORED_TABLE
from falcc_db.engines.logbook import POSITION
from falcc_db.engines.release import Release


@contextmanager
def scoring(
    engine: Engine, release: Release, source: str, columns: Sequence[str], favorable: str | None
) -> Iterator[str]:
    """The rows are read once, since a view may give other rows, or another order, each time."""
    score, explain = (engine.own(release.names.of(form)) for form in ("score", "explain"))
    kept = [*map(engine.dialect.identifier, columns), f"row_number() OVER () AS {POSITION}"]
    steps, rows = (
        f"falcc__numbered AS (SELECT {', '.join(kept)} FROM {source})",
        f"{score}('falcc__numbered')",
    )
    if favorable is not None:
        steps += f", falcc__to_explain AS MATERIALIZED (FROM {rows})"
        rows = f"{explain}('falcc__to_explain', favorable := {engine.dialect.text(favorable)})"
    yield f"WITH {steps} SELECT * EXCLUDE ({POSITION}) FROM {rows} ORDER BY {POSITION} ASC"


def export(engine: Engine, query: str, local: Engine, folder: Path) -> tuple[Engine, list[str]]:
    engine.execute(f"CREATE OR REPLACE TEMP TABLE {SCORED_TABLE} AS {query}")
    return engine, [column.name for column in engine.describe(SCORED_TABLE)]


def files_behind_views(engine: Engine) -> Iterator[Path]:
    for (sql,) in engine.rows("SELECT sql FROM duckdb_views() WHERE NOT internal"):
        for quote, text in re.findall(r"""(['"])((?:\1\1|(?!\1).)+)\1""", sql):
            if "." in text:
                pattern = text.replace(quote * 2, quote)
                yield from map(Path, iglob(pattern, recursive=True))  # noqa: PTH207
