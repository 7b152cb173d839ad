"""A release's own functions in PostgreSQL, which nothing calls until the switch."""

from dataclasses import dataclass
from functools import partial

from falcc_db.compiler.forms import compile_form
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.outputs import FORMS, PREDICTION, Form
from falcc_db.compiler.program import Exit, Program
from falcc_db.compiler.shortcut import shortcut_sql
from falcc_db.compiler.values import Value
from falcc_db.engines.postgres.dialect import DIALECT, TYPES, PostgresDialect, null_like
from falcc_db.engines.postgres.objects import (
    IN_PLANNING,
    INLINED,
    PROCEDURAL,
    ROW,
    Function,
    Objects,
)
from falcc_db.engines.postgres.plpgsql import function_body
from falcc_db.model.model import Model
from falcc_db.schema.columns import Kind
from falcc_sql import fill

WITH_FAVORABLE = f"{ROW}, falcc_favorable {DIALECT.text_type}"
ROUTE = "route"
"""If a release has this function, it gives the answers of `predict` faster."""
CAREFUL, INPUT = "careful", "input"
_INPUT_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN", "date": "DATE", "text": "VARCHAR"}


@dataclass(frozen=True)
class _Deployed(PostgresDialect):
    """A deployment has a function that checks a type, which the planner runs only once."""

    objects: Objects

    def has_kind(self, value: str, kind: Kind) -> str:
        types = self.text(f"{{{','.join(TYPES[kind])}}}")
        return f"{self.objects.inner('has_type')}({null_like(value)}, {types})"


def functions(objects: Objects) -> dict[str, Function]:
    """The release's functions, by the part of the name before its tag. Each form has one."""
    model, version = objects.release.model, objects.release.version
    favorable = DIALECT.as_text("falcc_favorable")
    compiled = partial(compile_form, model=model, dialect=DIALECT, version=version)
    made = {CAREFUL: _careful(objects, FORMS["score"], compiled(FORMS["score"]))}
    for name, form in FORMS.items():
        made[name] = (
            _careful(objects, form, compiled(form, favorable=favorable))
            if form.takes_favorable
            else _quick(objects, form, compiled(form, only_ordinary=not form.is_scalar))
        )
    shortcut = shortcut_sql(model, DIALECT)
    return made if shortcut is None else made | _with_shortcut(objects, shortcut, made["predict"])


def input_fields(model: Model) -> dict[str, str]:
    """The fields of the release's type INPUT."""
    return {column.name: _INPUT_TYPES[column.kind] for column in model.columns}


def _careful(objects: Objects, form: Form, program: Program) -> Function:
    """This answers for any row and under any search_path, and refuses a column of a wrong type."""
    program.refusals |= _mistyped(objects)
    returned, cost = objects.returned(form.name), 2000 if form.takes_favorable else 500
    return Function(
        f"This gives {', '.join(form.outputs)}.",
        returned,
        f"{PROCEDURAL} COST {cost} SET search_path = pg_catalog, pg_temp",
        function_body(program, [_on_nulls(objects, form)], returned),
        WITH_FAVORABLE if form.takes_favorable else ROW,
    )


def _quick(objects: Objects, form: Form, program: Program) -> Function:
    """Setting search_path for each row would cost as much as the rest of the decision. So this
    only checks it, and leaves an unusual path, a wrong type and any remark to CAREFUL."""
    unusual = "\n        OR ".join([f"NOT {objects.inner('is_plain_path')}()", *_mistyped(objects)])
    careful, returned = f"{objects.versioned(CAREFUL)}(falcc_row)", objects.returned(form.name)
    answer = f"({careful}).{form.outputs[0]}" if form.is_scalar else careful
    body = function_body(
        program,
        [_on_nulls(objects, form), Exit(unusual, answer)],
        returned,
        abstention="NULL" if form.is_scalar else careful,
    )
    traits = f"{PROCEDURAL} COST {100 if form.is_scalar else 500}"
    return Function(f"This gives {', '.join(form.outputs)}.", returned, traits, body)


def _with_shortcut(objects: Objects, shortcut: str, whole: Function) -> dict[str, Function]:
    """The functions that try the shortcut, and call `whole` where it gives no answer."""
    columns, dialect = objects.release.model.columns, _Deployed(objects)

    def call(part: str, row: str = "falcc_row") -> str:
        return f"{objects.versioned(part)}({row})"

    decision = f"COALESCE({shortcut},\n{call('whole')})"
    program = Program(dialect, [Value(PREDICTION, whole.returned, lambda _: decision)])
    values = [Inputs(dialect).reference(column.name) for column in columns]
    checks = [dialect.has_kind(v, column.kind) for v, column in zip(values, columns, strict=True)]
    fits = fill(
        "postgres/fits.sql",
        is_table=objects.inner("is_table"),
        columns=", ".join(values),
        is_usual="\n        AND ".join([f"{objects.inner('is_plain_path')}()", *checks]),
    )
    route = (
        f"SELECT CASE WHEN {call('fits', null_like('falcc_row'))}\n"
        f"THEN {call('inline')} ELSE {call('predict')} END"
    )
    return {
        "whole": whole,
        "predict": _quick(objects, FORMS["predict"], program),
        "inline": Function(
            "The planner puts this decision into the query, which saves a call for each row.",
            whole.returned,
            INLINED,
            f"SELECT {decision}",
        ),
        "fits": Function(
            "This says whether rows of this type can be decided inline.",
            "BOOLEAN",
            IN_PLANNING,
            fits,
        ),
        ROUTE: Function("Planning leaves one branch of this.", whole.returned, INLINED, route),
    }


def _on_nulls(objects: Objects, form: Form) -> Exit:
    """An outer join's missing row from a subquery has no fields at all, unlike one from a table."""
    nulls = ", ".join("NULL" for _ in objects.release.model.columns)
    row = f"ROW({nulls})::{objects.versioned(INPUT)}" + ", falcc_favorable" * form.takes_favorable
    return Exit("falcc_row IS NOT DISTINCT FROM NULL", f"{objects.versioned(form.name)}({row})")


def _mistyped(objects: Objects) -> dict[str, str]:
    return Inputs(_Deployed(objects)).type_refusals(objects.release.model.columns)
