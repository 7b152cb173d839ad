"""The statements that make a release the serving one in PostgreSQL.

Users' functions reach the release through small SQL functions, which planning removes. So a plan
names one release, and keeps it to the end in all its parallel workers. There are three of them:

1. The public function makes the connection learn of the latest deployment.
2. The switch, which is looked up only after that, asks which release the snapshot shows.
3. A function for that pair of releases calls one of the two. Its text never changes, so a plan
   that could not inline it still means the same after the next deployment.
"""

import hashlib

from falcc_db.compiler.outputs import FORMS
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.functions import ROUTE, WITH_FAVORABLE
from falcc_db.engines.postgres.log_sql import PostgresLogSql
from falcc_db.engines.postgres.objects import (
    IN_PLANNING,
    INLINED,
    ROW,
    Function,
    Objects,
    block,
    granting,
)

SERVING = "serving"
_TEXT = DIALECT.text_type


def switch(objects: Objects, *, has_route: bool) -> list[str]:
    log = PostgresLogSql(objects.release.schema, objects.release.names)
    signatures = [
        [f"{objects.own('log')}(anyelement, anycompatible, {_TEXT})", objects.returned("log")]
    ]
    for form in FORMS:
        outer, inner = (
            (", anycompatible", f", {_TEXT}") if FORMS[form].takes_favorable else ("", "")
        )
        signatures += [
            [f"{objects.own(form)}(anyelement{outer})", objects.returned(form)],
            [f"{_switch_of(objects, form)}(anyelement{inner})", objects.returned(form)],
        ]
    return [
        *_serving(objects),
        block("postgres/retype.sql", wanted=_rows(signatures)),
        block(
            "postgres/switch.sql",
            serving=objects.inner(SERVING),
            forms=_rows([_described(objects, form, has_route) for form in FORMS]),
            schema=DIALECT.text(objects.release.schema),
            tag=DIALECT.text(objects.release.tag),
            decides_in=DIALECT.text(objects.unsized_type),
            now_if_serving=DIALECT.text(objects.inner("now_if_serving")),
        ),
        *(_for_users(objects, form).sql(objects.own(form)) for form in FORMS),
        log.function(objects, _is_at_home(objects, "log")).sql(objects.own("log")),
    ]


def _serving(objects: Objects) -> list[str]:
    table, function = objects.inner(SERVING), objects.inner("now_if_serving")
    reading = Function(
        "The transaction's start, if the statement's snapshot shows that release as serving.",
        "pg_catalog.timestamptz",
        f"{IN_PLANNING} STRICT",
        f"BEGIN\n    RETURN pg_catalog.now() FROM {table}\n"
        "    WHERE tag OPERATOR(pg_catalog.=) falcc_tag;\nEND",
        f"falcc_tag {_TEXT}",
    )
    return [
        f"CREATE TABLE IF NOT EXISTS {table} (tag {_TEXT} PRIMARY KEY, decides_in {_TEXT})",
        f"GRANT SELECT ON {table} TO PUBLIC",
        reading.sql(function),
        granting([function]),
    ]


def _switch_of(objects: Objects, form: str) -> str:
    return objects.inner(f"switch_{form}")


def _described(objects: Objects, form: str, has_route: bool) -> list[str]:
    """Describe a form to switch.sql, in the order of the columns that it names there."""
    return [
        _switch_of(objects, form),
        objects.versioned(ROUTE if form == "predict" and has_route else form),
        objects.release.names.of(f"_{form}_"),
        *(
            (WITH_FAVORABLE, "falcc_row, falcc_favorable")
            if FORMS[form].takes_favorable
            else (ROW, "falcc_row")
        ),
        objects.returned(form),
    ]


def _for_users(objects: Objects, form: str) -> Function:
    parameters, arguments = ROW, "falcc_row"
    if FORMS[form].takes_favorable:
        parameters += f", favorable anycompatible DEFAULT NULL::{_TEXT}"
        arguments += f", favorable::{_TEXT}"
    return Function(
        "Replacing this, even with the same text, makes every connection plan its calls anew.",
        objects.returned(form),
        INLINED,
        f"SELECT CASE WHEN {_is_at_home(objects, form)}\n"
        f"THEN {_switch_of(objects, form)}({arguments}) END",
        parameters,
    )


def _is_at_home(objects: Objects, function: str) -> str:
    release = objects.release
    mark = hashlib.sha256(f"{release.schema}.{release.tag}".encode()).hexdigest()[:16]
    home = DIALECT.literals([release.schema, release.names.of(function), mark])
    return f"{objects.inner('is_at_home')}({home})"


def _rows(rows: list[list[str]]) -> str:
    return ",\n        ".join(f"({DIALECT.literals(row)})" for row in rows)
