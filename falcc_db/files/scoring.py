"""Score a table or a file into a result that keeps the order of its rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from falcc_db.compiler.tables import Names
from falcc_db.engines.duckdb.engine import DuckDBEngine
from falcc_db.files.file import File
from falcc_db.files.loading import for_scoring, loaded, private_engine
from falcc_db.files.notation import trim
from falcc_db.model.model import Model

ADDED = [
    f"falcc_{part}" for part in ("prediction", "region", "group", "model", "status", "version")
]
OF_EARLIER_SCORING = re.compile(f"{'|'.join(ADDED)}|falcc__.*", re.IGNORECASE)
_POSITION = "falcc_position_in_source"
SCORED_TABLE = "temp.falcc__scored"


@dataclass(frozen=True)
class Result:
    engine: DuckDBEngine
    source: str
    """SQL that follows FROM, and gives the rows in order."""
    header: list[str]
    """The columns' names, which in a file may be empty or repeated as they cannot be in SQL."""

    def count(self) -> int:
        return self.engine.rows(f"SELECT count(*) FROM {SCORED_TABLE}")[0][0]

    def remarks(self, *, decided: bool) -> dict[str, int]:
        """How many rows with a decision, or with none, have each status but ok; commonest first."""
        found = self.engine.rows(
            f"SELECT falcc_status, count(*) FROM {SCORED_TABLE} "
            f"WHERE falcc_status <> 'ok' AND (falcc_prediction IS NOT NULL) = {decided} "
            "GROUP BY 1 ORDER BY 2 DESC, 1"
        )
        return dict(found)


@contextmanager
def scored_table(
    engine: DuckDBEngine, table: str, names: Names, columns: str = f"* EXCLUDE ({_POSITION})"
) -> Iterator[Result]:
    """The rows stay in DuckDB, which spills to disk what does not fit in memory.

    They are read once, since a view may give other rows, or another order, each time.
    """
    engine.execute(
        "CREATE TEMP VIEW falcc__numbered AS "
        f"SELECT *, row_number() OVER () AS {_POSITION} FROM {engine.source(table)}"
    )
    try:
        engine.execute(
            f"CREATE TEMP TABLE {SCORED_TABLE} AS SELECT {columns} "
            f"FROM {engine.own(names.of('score'))}('falcc__numbered') ORDER BY {_POSITION}"
        )
        yield Result(
            engine, SCORED_TABLE, [column.name for column in engine.describe(SCORED_TABLE)]
        )
    finally:
        engine.execute(f"DROP VIEW temp.falcc__numbered; DROP TABLE IF EXISTS {SCORED_TABLE}")


@contextmanager
def scored_file(
    file: File, model: Model, names: Names, version: int, *, keep_types: bool
) -> Iterator[Result]:
    """Scored by the very SQL that scores a table, so that the two cannot differ."""
    inputs = for_scoring(file, model.columns)
    header = {
        position: name
        for position, name in enumerate(file.names)
        if not OF_EARLIER_SCORING.fullmatch(trim(name))
    }
    written = {f"w{n}": (n, file.written(n, keep_types=keep_types)) for n in header}
    with private_engine() as engine:
        for statement in engine.statements(model, names, version):
            engine.execute(statement)
        with (
            loaded(engine, "inputs", file, inputs),
            scored_table(engine, "inputs", names, ", ".join(ADDED)) as decisions,
            loaded(engine, "written", file, written),
        ):
            source = f"written POSITIONAL JOIN {decisions.source}"
            yield Result(engine, source, [*header.values(), *ADDED])
