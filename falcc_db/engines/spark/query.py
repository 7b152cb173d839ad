"""The plain query for Spark, from version 3.5 on."""

from collections.abc import Iterator, Mapping, Sequence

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
METHOD_TERMS, FEW_TERMS, CALL_TERMS = 300, 12, 3
"""The terms that fit one Java method, that are not worth a call, and that a call costs."""


class SparkWriter(QueryWriter):
    dialect = DIALECT
    engine = "Spark"

    def select(self, program: Program, model: Model, source: str) -> str:
        """Spark 3.5 has no `* EXCEPT`, so each step is a LATERAL subquery beside the source."""
        terms = sum(value.size.terms for value in program.values.values())
        self.require_at_most(terms, MOST_TERMS, "terms in one query")
        self.require_at_most(len(program.values), MOST_VALUES, "values in one query")
        steps = [[f"{self.accepted(program, model)} AS {ACCEPTED}"]]
        steps += _compilable(program)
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


def _compilable(program: Program) -> Iterator[list[str]]:
    """Give the items of each step, written so that they run as compiled code.

    Spark fuses steps into one Java method, which is fastest, but the JVM leaves a method of over
    8,000 bytes uncompiled. A value that a step has twice gets a method of its own. One that is too
    large even for that is set apart, and so is a step at which the fused method would be full.
    """
    room, costly = METHOD_TERMS, set[Value]()
    for step in in_steps(program.needed):
        items = []
        for value in step:
            sql, size = value.sql, value.size.terms
            # Spark copies a value that is read once into its reader, and in a branch it gets no
            # method. A reader that is there twice prevents the copy.
            is_called = size > FEW_TERMS or not costly.isdisjoint(value.reads)
            costly |= {value} if is_called else set()
            room -= CALL_TERMS if is_called else size
            called = DIALECT.apart(sql) if size > METHOD_TERMS else f"least({sql}, {sql})"
            items.append(f"{called if is_called else sql} AS {value.name}")
        if room < 0:
            room, items = METHOD_TERMS, _set_apart(step, program)
        yield items


def _set_apart(step: Sequence[Value], program: Program) -> list[str]:
    """Spark drops the values that no selected output needs, so one that each needs is marked."""
    marked: set[Value] = set()
    for output in program.outputs:
        needed = [value for each in in_steps(output.reads) for value in each if value in step]
        if marked.isdisjoint(needed):
            marked.update(needed[:1])
    return [f"{DIALECT.apart(v.sql) if v in marked else v.sql} AS {v.name}" for v in step]


WRITER = SparkWriter()
