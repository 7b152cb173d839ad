"""The plain query for PostgreSQL."""

from falcc_db import limits
from falcc_db.compiler.inputs import source_inputs
from falcc_db.compiler.program import Program, listed, nest
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.script import require_readable
from falcc_db.engines.query import QueryWriter
from falcc_db.model.model import Model
from falcc_sql import fill

MOST_COLUMNS = 1_600
"""PostgreSQL allows no wider subquery."""


class PostgresWriter(QueryWriter):
    dialect = DIALECT

    def select(self, program: Program, model: Model, source: str) -> str:
        require_readable(model)
        steps = program.steps(program.results.values())
        limits.require_at_most(
            sum(map(len, steps)),
            MOST_COLUMNS,
            "values in one query for PostgreSQL",
            "Deploy the model instead, or train on fewer columns.",
        )
        accepted = program.accepting(source_inputs(DIALECT).type_refusals(model.columns))
        return fill(
            "postgres/query.sql",
            source=source,
            outputs=listed(program.results),
            steps=nest(steps, None, DIALECT, where=accepted),
        )


WRITER = PostgresWriter()
