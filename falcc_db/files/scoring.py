"""Scored rows in their order, ready to be written."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from falcc_db.compiler.outputs import FORMS
from falcc_db.engines.engine import Engine
from falcc_db.engines.export import SCORED_TABLE, is_of_earlier_scoring
from falcc_db.engines.logbook import POSITION
from falcc_db.files.columns import Readings, selected
from falcc_db.files.file import File
from falcc_db.profile.spellings import trim

ADDED = FORMS["score"].outputs
BATCH = 4 * 122_880
"""DuckDB gives each thread a whole group of 122,880 rows."""


@dataclass(frozen=True)
class Result:
    """Scored rows. Iterating puts each batch of them, in order, into the engine's SCORED_TABLE."""

    engine: Engine
    header: list[str]
    """The columns' names, which in a file may be empty or repeated as they cannot be in SQL."""
    rows: int
    batches: Iterable[str]
    """The SQL that makes each batch."""
    version: int
    entries: int | None = None
    """How many entries were added to the log, if the rows were logged."""
    statuses: Counter[tuple[bool, str]] = field(default_factory=Counter)
    """The rows so far, by whether they have a decision and by their status."""

    def __iter__(self) -> Iterator[int]:
        """Yield the number of rows in each batch."""
        for statement in self.batches:
            self.engine.execute(statement)
            found = self.engine.rows(
                "SELECT falcc_prediction IS NOT NULL, falcc_status, count(*) "
                f"FROM {SCORED_TABLE} GROUP BY 1, 2"
            )
            self.statuses.update({(decided, status): rows for decided, status, rows in found})
            yield sum(rows for _, _, rows in found)


def scored_file(
    file: File, readings: Readings, scoring: Callable[[str], str], version: int, *, keep_types: bool
) -> Result:
    """`scoring` gives the query that adds the results to a table of the readings and of POSITION.

    That query may reorder rows. They are scored in batches, so that each is sorted back in memory.
    """
    engine, inputs = file.engine, selected(file, readings)
    kept = [n for n, name in file.names.items() if not is_of_earlier_scoring(trim(name))]
    inputs += [f"{file.written(n, keep_types=keep_types)} AS falcc_cell{n}" for n in kept]
    outputs = ", ".join([*(f"falcc_cell{n}" for n in kept), *ADDED])
    scored = scoring("falcc__batch")
    row = f"{file.table}.rowid"
    batches = (
        f"CREATE OR REPLACE TEMP VIEW falcc__batch AS SELECT {row} AS {POSITION}, "
        f"{', '.join(inputs)} FROM {file.table} "
        f"WHERE {row} BETWEEN {start} AND {start + BATCH - 1}; "
        f"DROP TABLE IF EXISTS {SCORED_TABLE}; CREATE TEMP TABLE {SCORED_TABLE} AS "
        f"SELECT {outputs} FROM ({scored}) ORDER BY {POSITION}"
        for start in range(0, max(file.rows, 1), BATCH)
    )
    return Result(engine, [*(file.names[n] for n in kept), *ADDED], file.rows, batches, version)
