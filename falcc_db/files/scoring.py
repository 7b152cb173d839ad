"""Score a table or a file into a result that keeps the order of its rows."""

from dataclasses import dataclass

from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import Names
from falcc_db.engines.engine import Engine
from falcc_db.engines.export import SCORED_TABLE, is_of_earlier_scoring
from falcc_db.files.columns import for_scoring, selected
from falcc_db.files.file import File
from falcc_db.files.notation import trim
from falcc_db.model.model import Model

ADDED = FORMS["score"].outputs
CELLS_AT_ONCE = 6_000_000


@dataclass(frozen=True)
class Result:
    """The rows are in the engine's table SCORED_TABLE, in their order."""

    engine: Engine
    header: list[str]
    """The columns' names, which in a file may be empty or repeated as they cannot be in SQL."""

    def count(self) -> int:
        return self.engine.rows(f"SELECT count(*) FROM {SCORED_TABLE}")[0][0]

    def remarks(self, *, decided: bool) -> dict[str, int]:
        """Count each status but ok among the rows with or without a decision, commonest first."""
        found = self.engine.rows(
            f"SELECT falcc_status, count(*) FROM {SCORED_TABLE} "
            f"WHERE falcc_status <> 'ok' AND (falcc_prediction IS NOT NULL) = {decided} "
            "GROUP BY 1 ORDER BY 2 DESC, 1 ASC"
        )
        return dict(found)


def scored_file(
    file: File, model: Model, names: Names, version: int, *, keep_types: bool
) -> Result:
    """Score a file by the very SQL that scores a table, so that the two cannot differ.

    That SQL may reorder rows. They are scored in batches, so that each is sorted back in memory.
    """
    engine, inputs = file.engine, selected(file, for_scoring(file, model.columns))
    kept = [n for n, name in file.names.items() if not is_of_earlier_scoring(trim(name))]
    inputs += [f"{file.written(n, keep_types=keep_types)} AS falcc_cell{n}" for n in kept]
    outputs = ", ".join([*(f"falcc_cell{n}" for n in kept), *ADDED])
    for statement in engine.statements(model, names, version):
        engine.execute(statement)
    size, row = CELLS_AT_ONCE // (len(inputs) + len(ADDED)), f"{file.table}.rowid"
    for start in range(0, max(file.rows, 1), size):
        store = f"INSERT INTO {SCORED_TABLE}" if start else f"CREATE TEMP TABLE {SCORED_TABLE} AS"
        engine.execute(
            f"CREATE OR REPLACE TEMP VIEW falcc__batch AS SELECT {row} AS falcc_position, "
            f"{', '.join(inputs)} FROM {file.table} "
            f"WHERE {row} >= {start} AND {row} < {start + size}; "
            f"{store} SELECT {outputs} FROM {engine.own(names.of('score'))}('falcc__batch') "
            "ORDER BY falcc_position"
        )
    return Result(engine, [*(file.names[n] for n in kept), *ADDED])
