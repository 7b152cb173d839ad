"""Scoring a Spark DataFrame."""

import re
from typing import Any

from falcc_db.compiler.forms import compile_form
from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.program import selected
from falcc_db.compiler.tables import DEFAULT_NAME, Names
from falcc_db.database.registry import Registry
from falcc_db.engines.lookup import engine_for
from falcc_db.engines.spark.dialect import DIALECT
from falcc_db.engines.spark.rendering import ACCEPTED, RESULTS, projections
from falcc_db.errors import OptionError
from falcc_db.model.model import Model
from falcc_db.model.reasons import ask_favorable, favorable_index
from falcc_db.schema.reading import find_name


def score(
    rows: Any,
    *,
    reasons: bool = False,
    favorable: object = None,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
) -> Any:
    """A Spark DataFrame with the columns of `falcc_score`, or with `reasons` of `falcc_explain`.

    It keeps the version that serves at this call. Its plan has no shuffle and runs no Python.
    """
    if "sparkSession" not in dir(type(rows)):
        raise OptionError(
            f"Give score a Spark DataFrame, not {type(rows).__name__}. "
            "For a pandas one, call the classifier's decide."
        )
    registry = Registry(engine_for(rows.sparkSession, schema), Names(name))
    version = registry.serving().version
    model = registry.load(version).model
    return scored(rows, model, version, reasons=reasons, favorable=favorable)


def scored(
    rows: Any, model: Model, version: int, *, reasons: bool = False, favorable: object = None
) -> Any:
    for column in model.columns:
        find_name(column.name, rows.columns)
    if reasons:
        good = favorable_index(model, favorable)
        if good is None:
            raise OptionError(ask_favorable(model, "favorable=VALUE"))
        named = DIALECT.text(model.label.values[good])
        program = compile_form(FORMS["explain"], model, DIALECT, favorable=named)
    else:
        program = compile_form(FORMS["score"], model, DIALECT, version=version)
    made = projections(program, model.columns)
    # The results of an earlier scoring give way to the new ones.
    replaced = re.compile("|".join([*program.results, "falcc__.*"]), re.IGNORECASE)
    rows = rows.drop(*filter(replaced.fullmatch, rows.columns)).alias(ROW)
    rows = rows.selectExpr("*", f"{made.condition} AS {ACCEPTED}").where(ACCEPTED)
    for step in made.steps:
        rows = rows.selectExpr("*", *selected(step, DIALECT))
    return rows.selectExpr("*", made.gathering).select("*", f"{RESULTS}.*").drop(*made.names)
