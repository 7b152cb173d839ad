"""A release's own functions in PostgreSQL, which nothing calls until the switch."""

from collections.abc import Iterable

from falcc_db.compiler.explaining import explaining
from falcc_db.compiler.judging import source_inputs
from falcc_db.compiler.outputs import PREDICTION
from falcc_db.compiler.programs import Exit, Program, predicting, scoring
from falcc_db.engines.postgres.objects import (
    IN_PLANNING,
    INLINED,
    PROCEDURAL,
    ROW,
    Function,
    Objects,
)
from falcc_db.engines.postgres.programs import DIALECT, function_body, union_over
from falcc_db.engines.postgres.shortcut import shortcut_sql
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import EXPECTED
from falcc_sql import fill

_NUMBER_TYPES = ("int2", "int4", "int8", "float4", "float8", "numeric")
TYPES = {
    "number": _NUMBER_TYPES,
    "boolean": ("bool", *_NUMBER_TYPES),
    "date": ("date", "timestamp", "timestamptz"),
    "text": ("text", "varchar", "bpchar", "name", "citext", "uuid", "anyenum"),
}
"""The types that each kind of column accepts, itself or under a domain."""
WITH_FAVORABLE = f"{ROW}, falcc_favorable {DIALECT.text_type}"
ROUTE = "route"
"""If a release has this function, it gives the answers of `predict` faster."""
INPUT = "input"
_INPUT_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN", "date": "DATE", "text": "VARCHAR"}
_INPUTS = source_inputs(DIALECT)


def functions(objects: Objects) -> dict[str, Function]:
    """By the part of the name before the release's tag. There is one for each of the FORMS."""
    model, mistyped = objects.release.model, _mistyped(objects)
    score = scoring(model, DIALECT, objects.release.version)
    explain = explaining(model, DIALECT, union_over, DIALECT.as_text("falcc_favorable"))
    score.refusals |= mistyped
    explain.refusals |= mistyped
    pinned = "SET search_path = pg_catalog, pg_temp"
    return {
        "score": Function(
            "The decision, with the region, group and status.",
            objects.returned("score"),
            f"{PROCEDURAL} COST 500 {pinned}",
            function_body(score, _on_nulls(objects, "score"), objects.returned("score")),
        ),
        "explain": Function(
            "The decision, with its reasons.",
            objects.returned("explain"),
            f"{PROCEDURAL} COST 2000 {pinned}",
            function_body(explain, _on_nulls(objects, "explain"), objects.returned("explain")),
            WITH_FAVORABLE,
        ),
        **_predicting(objects, mistyped),
    }


def _predicting(objects: Objects, mistyped: Iterable[str]) -> dict[str, Function]:
    model, returned = objects.release.model, objects.prediction_type

    def call(part: str, row: str = "falcc_row") -> str:
        return f"{objects.versioned(part)}({row})"

    # Setting search_path for each row would cost as much as the rest of the decision.
    is_plain_path = f"{objects.inner('is_plain_path')}()"
    unusual = "\n        OR ".join([f"NOT {is_plain_path}", *mistyped])

    def procedure(purpose: str, program: Program) -> Function:
        program.steps.insert(0, Exit(unusual, f"({call('score')}).{PREDICTION}"))
        body = function_body(program, _on_nulls(objects, "predict"))
        return Function(purpose, returned, f"{PROCEDURAL} COST 100", body)

    whole = procedure("The decision for any row.", predicting(model, DIALECT))
    shortcut = shortcut_sql(model)
    if shortcut is None:
        return {"predict": whole}

    decision = f"COALESCE({shortcut},\n{call('whole')})"
    checks = [is_plain_path, *(_has_right_type(objects, column) for column in model.columns)]
    fits = fill(
        "postgres/fits.sql",
        is_table=objects.inner("is_table"),
        columns=", ".join(_INPUTS.reference(column.name) for column in model.columns),
        is_usual="\n        AND ".join(checks),
    )
    route = (
        f"SELECT CASE WHEN {call('fits', _null_like('falcc_row'))}\n"
        f"THEN {call('inline')} ELSE {call('predict')} END"
    )
    return {
        "whole": whole,
        "predict": procedure(
            "The decision, by a shortcut that answers for most rows.",
            Program(results={PREDICTION: decision}),
        ),
        "inline": Function(
            "The same, for the planner to put in the query. That saves a call for each row.",
            returned,
            INLINED,
            f"SELECT {decision}",
        ),
        "fits": Function("Whether it should, for rows of this type.", "BOOLEAN", IN_PLANNING, fits),
        ROUTE: Function("Planning leaves one branch of this.", returned, INLINED, route),
    }


def input_fields(model: Model) -> str:
    """The fields of the release's type INPUT."""
    return DIALECT.columns({column.name: _INPUT_TYPES[column.kind] for column in model.columns})


def _on_nulls(objects: Objects, form: str) -> str:
    """An outer join's missing row from a subquery has no fields at all, unlike one from a table."""
    nulls = ", ".join("NULL" for _ in objects.release.model.columns)
    favorable = ", falcc_favorable" if form == "explain" else ""
    return f"{objects.versioned(form)}(ROW({nulls})::{objects.versioned(INPUT)}{favorable})"


def _has_right_type(objects: Objects, column: Column) -> str:
    types = DIALECT.text(f"{{{','.join(TYPES[column.kind])}}}")
    return f"{objects.inner('has_type')}({_null_like(_INPUTS.reference(column.name))}, {types})"


def _mistyped(objects: Objects) -> dict[str, str]:
    refusals = {}
    for column in objects.release.model.columns:
        value = _INPUTS.reference(column.name)
        held = f"The column {column.name!r} held {EXPECTED[column.kind]} in training."
        message = f"{DIALECT.text(f'{held} Cast it to that, from ')} || pg_typeof({value})"
        refusals[f"NOT {_has_right_type(objects, column)} AND {value} IS NOT NULL"] = message
    return refusals


def _null_like(value: str) -> str:
    """A constant of the value's type, so that a check of that type runs in planning alone."""
    return f"CASE WHEN FALSE THEN {value} END"
