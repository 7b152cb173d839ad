"""The plain query for PostgreSQL."""

from collections.abc import Sequence

from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.program import Program, Step, listed, nest
from falcc_db.engines.postgres.dialect import PostgresDialect, null_like
from falcc_db.engines.postgres.script import require_readable
from falcc_db.engines.query import QueryWriter, unscored
from falcc_db.model.model import Model

SOURCE = "falcc__source"
MOST_COLUMNS = 1_600
"""PostgreSQL allows no wider subquery."""


class _OverAnyType(PostgresDialect):
    fence = ""

    def as_days(self, value: str) -> str:
        """EXTRACT takes no text, so without a cast the query would fail before it checks types.
        Each time keeps its own kind, or the session's time zone would come in."""
        zoned = "TIMESTAMP WITH TIME ZONE"
        is_zoned = f"{self.type_name(null_like(value))} = {self.type_name(self.typed(None, zoned))}"
        instant = super().as_days(self.cast(value, zoned))
        bare = super().as_days(self.cast(value, "TIMESTAMP"))
        return f"CASE WHEN {is_zoned} THEN {instant} ELSE {bare} END"


class PostgresWriter(QueryWriter):
    dialect = _OverAnyType()
    engine = "PostgreSQL"

    def select(self, program: Program, model: Model, source: str) -> str:
        require_readable(model)
        steps = program.steps
        self.require_at_most(sum(map(len, steps)), MOST_COLUMNS, "values in one query")
        rows = layered(steps, unscored(source), where=self.accepted(program, model))
        return (
            f"SELECT ({SOURCE}).*,\n    {listed(program.results)}\nFROM ({rows}) AS falcc__scored"
        )


def layered(
    steps: Sequence[Step], source: str, kept: Sequence[str] = (), where: str = "TRUE"
) -> str:
    """A query for the source's whole row as SOURCE, its `kept` columns and the steps' values.

    The planner merges no subquery that seems to have a volatile column, and pushes no filter on
    such a column into it. A filter on the source's columns does pass, which OFFSET 0 would stop,
    and the plan can be parallel, which LATERAL would prevent.
    """
    apart = "CASE WHEN FALSE AND clock_timestamp() IS NULL THEN NULL ELSE {} END".format
    marked = [{name: apart(sql) for name, sql in step.items()} for step in steps]
    own = ", ".join([f"{ROW} AS {SOURCE}", *kept])
    return nest(marked, source, PostgresWriter.dialect, kept=own, where=where)


WRITER = PostgresWriter()
