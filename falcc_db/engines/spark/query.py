"""The plain query for Spark, from version 3.5 on."""

from collections.abc import Mapping, Sequence

from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.program import Program, listed
from falcc_db.compiler.values import Value, in_steps
from falcc_db.engines.query import IS_UNSCORED, RESERVED, ConstantRows, QueryWriter, as_json
from falcc_db.engines.spark.dialect import DIALECT
from falcc_db.engines.spark.rendering import ACCEPTED, RESULTS, struct
from falcc_db.model.model import Model

MOST_TERMS, MOST_VALUES = 35_000, 1_000
"""A driver with the default 1 GB plans either in half a minute. Every step carries all the values
before it, so the time grows steeply with their number."""


class SparkWriter(QueryWriter):
    dialect = DIALECT
    engine = "Spark"

    def select(self, program: Program, model: Model, source: str) -> str:
        """Spark 3.5 has no `* EXCEPT`, so each step is a LATERAL subquery beside the source."""
        terms = sum(value.size.terms for value in program.values.values())
        self.require_at_most(terms, MOST_TERMS, "terms in one query")
        self.require_at_most(len(program.values), MOST_VALUES, "values in one query")
        steps = [[f"{self.accepted(program, model)} AS {ACCEPTED}"]]
        steps += [_set_apart(step, program) for step in in_steps(program.needed)]
        joined = "".join(",\nLATERAL (SELECT " + ",\n    ".join(step) + ")" for step in steps)
        # Spark would copy a plain projection into a filter on it, each step as often as it is read.
        gathered = f"explode(array({struct(program.results)})) AS falcc__gathered ({RESULTS})"
        return (
            f"SELECT {ROW}.*, {RESULTS}.*\nFROM {source} AS {ROW},\nLATERAL {RESERVED}{joined},\n"
            f"LATERAL {gathered}\nWHERE {ACCEPTED} AND {IS_UNSCORED}"
        )

    def naming(self, columns: Mapping[str, str]) -> str:
        """Spark 3.5 takes no IDENTIFIER after AS, so the names are given as texts."""
        return f"inline(array({struct(columns)}))"

    def rows(self, types: Mapping[str, str], rows: ConstantRows) -> str:
        """One text is one node of the plan, where each cell of a VALUES would be another."""
        parsed = f"from_json({DIALECT.text(as_json(rows))}, 'ARRAY<ARRAY<STRING>>')"
        cells = listed({name: f"falcc__cells[{n}]" for n, name in enumerate(types)})
        return f"(SELECT {cells} FROM (SELECT explode({parsed}) AS falcc__cells))"


def _set_apart(step: Sequence[Value], program: Program) -> list[str]:
    """Spark drops the values that no selected output needs, so one that each needs is marked."""
    marked: set[Value] = set()
    for output in program.outputs:
        needed = [value for each in in_steps(output.reads) for value in each if value in step]
        if marked.isdisjoint(needed):
            marked.update(needed[:1])
    return [f"{DIALECT.apart(v.sql) if v in marked else v.sql} AS {v.name}" for v in step]


WRITER = SparkWriter()
