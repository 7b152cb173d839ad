"""Scoring a Spark DataFrame."""

import re
from typing import Any

from falcc_db.compiler.forms import compile_form
from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.program import selected
from falcc_db.engines.spark.dialect import DIALECT
from falcc_db.engines.spark.rendering import ACCEPTED, RESULTS, projections
from falcc_db.model.model import Model
from falcc_db.schema.reading import find_name


def scored(rows: Any, model: Model, version: int, favorable: str | None) -> Any:
    for column in model.columns:
        find_name(column.name, rows.columns)
    form, named = FORMS["score" if favorable is None else "explain"], DIALECT.literal(favorable)
    program = compile_form(form, model, DIALECT, version=version, favorable=named)
    made = projections(program, model.columns)
    # The results of an earlier scoring give way to the new ones.
    replaced = re.compile("|".join([*program.results, "falcc__.*"]), re.IGNORECASE)
    rows = rows.drop(*filter(replaced.fullmatch, rows.columns)).alias(ROW)
    rows = rows.selectExpr("*", f"{made.condition} AS {ACCEPTED}").where(ACCEPTED)
    for step in made.steps:
        rows = rows.selectExpr("*", *selected(step, DIALECT))
    return rows.selectExpr("*", made.gathering).select("*", f"{RESULTS}.*").drop(*made.names)
