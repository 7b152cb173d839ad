"""The plain query for PostgreSQL."""

from falcc_db.compiler.program import Program, listed, nest
from falcc_db.engines.postgres.dialect import PostgresDialect, null_like
from falcc_db.engines.postgres.script import require_readable
from falcc_db.engines.query import QueryWriter, unscored
from falcc_db.model.model import Model
from falcc_sql import fill

MOST_COLUMNS = 1_600
"""PostgreSQL allows no wider subquery."""


class _OverAnyType(PostgresDialect):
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
        accepted = self.accepted(program, model)
        return fill(
            "postgres/query.sql",
            source=unscored(source),
            outputs=listed(program.results),
            steps=nest(steps, None, self.dialect, where=accepted),
        )


WRITER = PostgresWriter()
