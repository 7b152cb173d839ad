"""The plain query for Spark, from version 3.5 on."""

from collections.abc import Mapping

from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.program import Program, nest
from falcc_db.engines.query import QueryWriter
from falcc_db.engines.spark.dialect import DIALECT
from falcc_db.engines.spark.rendering import ACCEPTED, RESULTS, projections, struct
from falcc_db.model.model import Model


class SparkWriter(QueryWriter):
    dialect = DIALECT

    def select(self, program: Program, model: Model, source: str) -> str:
        """Spark 3.5 has no `* EXCEPT`, so the source's columns pass the steps inside a struct."""
        made = projections(program, model.columns)
        checked = (
            f"(SELECT *, struct(*) AS falcc__kept, {made.condition} AS {ACCEPTED} "
            f"FROM {source} AS {ROW})"
        )
        rows = nest(made.steps, checked, DIALECT, kept="falcc__kept", where=ACCEPTED)
        return (
            f"SELECT falcc__kept.*, {RESULTS}.*\n"
            f"FROM (SELECT falcc__kept, {made.gathering} FROM ({rows}) AS falcc__step)"
        )

    def naming(self, columns: Mapping[str, str]) -> str:
        """Spark 3.5 takes no IDENTIFIER after AS, so the names are given as texts."""
        return f"inline(array({struct(columns)}))"


WRITER = SparkWriter()
