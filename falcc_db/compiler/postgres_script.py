"""The statements that deploy a model to PostgreSQL: three tables and its functions."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence

from falcc_db.compiler.explaining import EXPLAINED, explaining
from falcc_db.compiler.judging import source_inputs
from falcc_db.compiler.programs import PREDICTION, SCORED, Exit, Program, predicting, scoring
from falcc_db.compiler.release import Release
from falcc_db.compiler.tables import COLUMNS, Cell, Names, model_rows
from falcc_db.errors import DatabaseError
from falcc_db.model.model import Model
from falcc_db.schema.reading import EXPECTED
from falcc_exporters.postgres_dialect import PostgresDialect
from falcc_sql import fill

DIALECT = PostgresDialect()
NAME_BYTES = 63
ROW = "falcc_row anyelement"
PINNING = "SET LOCAL search_path = pg_catalog, pg_temp"
TAKING_TURNS = f"SELECT pg_catalog.pg_advisory_xact_lock({int.from_bytes(b'falcc_db')})"
_NUMBER_TYPES = ("int2", "int4", "int8", "float4", "float8", "numeric")
TYPES = {
    "number": _NUMBER_TYPES,
    "boolean": ("bool", *_NUMBER_TYPES),
    "date": ("date", "timestamp", "timestamptz"),
    "text": ("text", "varchar", "bpchar", "name", "citext", "uuid", "anyenum"),
}
"""The types that each kind of column accepts, itself or under a domain."""


def statements(model: Model, names: Names, version: int, schema: str) -> list[str]:
    _require_readable(model)
    writer = _Writer(Release(model, names, version, DIALECT.identifier(schema)))
    return [*writer.tables(), *writer.helpers(), *writer.functions(), *writer.switch()]


def script(model: Model, names: Names, version: int, schema: str = "public") -> str:
    opening = [
        "SET client_encoding = 'UTF8'",
        "BEGIN",
        "SET LOCAL client_min_messages = warning",
        PINNING,
        TAKING_TURNS,
    ]
    body = statements(model, names, version, schema)
    return "".join(f"{each};\n\n" for each in [*opening, *body, "COMMIT"])


def _require_readable(model: Model) -> None:
    by_stem: dict[str, str] = {}
    for column in model.columns:
        stem = column.name.encode()[:NAME_BYTES].decode(errors="ignore")
        if by_stem.setdefault(stem, column.name) != column.name:
            raise DatabaseError(
                f"PostgreSQL reads only {NAME_BYTES} bytes of a name, so it cannot tell "
                f"{by_stem[stem]!r} from {column.name!r}. Shorten them and train again."
            )
        if any("\0" in str(text) for text in (column.name, *column.categories)):
            raise DatabaseError(
                f"{column.name!r} has a NUL character in its name or a value, which PostgreSQL "
                "cannot hold. Remove it and train again."
            )


class _Writer:
    def __init__(self, release: Release) -> None:
        self._release, self._model = release, release.model
        self._prediction_type = DIALECT.type(self._model.label.type)
        # A row type is shared by all versions whose decisions have the same type.
        stem = re.findall(r"(?:pg_catalog\.)?(\w+)", self._prediction_type)[0].lower()
        self._scored, self._explained = (
            self._own(f"_scored_{stem}"),
            self._own(f"_explained_{stem}"),
        )
        self._has_type, self._is_plain_path = self._own("_has_type"), self._own("_is_plain_path")

    def _own(self, part: str) -> str:
        return f"{self._release.schema}.{DIALECT.identifier(self._release.names.of(part))}"

    def _versioned(self, form: str) -> str:
        return self._own(f"_{form}_{self._release.tag}")

    def tables(self) -> list[str]:
        """They are refilled, so that views and grants stay and no reader waits."""
        made = []
        for part, rows in model_rows(self._model, self._release.version).items():
            table, header = self._own(part), ", ".join(map(DIALECT.identifier, COLUMNS[part]))
            values = ",\n".join(f"    ({', '.join(map(_cell, row))})" for row in rows)
            made += [
                f"CREATE TABLE IF NOT EXISTS {table} ({DIALECT.columns(COLUMNS[part])})",
                f"DELETE FROM {table}",
                f"INSERT INTO {table} ({header}) VALUES\n{values}",
            ]
        return made

    def helpers(self) -> list[str]:
        decision = re.sub(r"\(.*\)", "", self._prediction_type)
        row_types = {self._scored: SCORED, self._explained: EXPLAINED}
        return [
            fill("postgres/has_type.sql", name=self._has_type),
            fill("postgres/is_plain_path.sql", name=self._is_plain_path),
            *(
                _block(
                    "postgres/row_type.sql",
                    name=name,
                    name_as_text=DIALECT.text(name),
                    fields=f"{PREDICTION} {decision}, {DIALECT.columns(fields)}",
                )
                for name, fields in row_types.items()
            ),
        ]

    def functions(self) -> list[str]:
        model, mistyped = self._model, self._mistyped()
        score = scoring(model, DIALECT, self._release.version)
        explain = explaining(model, DIALECT, _union_over, DIALECT.as_text("falcc_favorable"))
        score.refusals |= mistyped
        explain.refusals |= mistyped
        predict, to_score = predicting(model, DIALECT), self._versioned("score")
        # Setting search_path for each row would cost as much as the rest of the decision.
        unusual = "\n        OR ".join([f"NOT {self._is_plain_path}()", *mistyped])
        predict.steps.insert(0, Exit(unusual, f"({to_score}(falcc_row)).{PREDICTION}"))
        pinned = "SET search_path = pg_catalog, pg_temp"
        headers = {
            "predict": f"({ROW}) RETURNS {self._prediction_type} COST 100",
            "score": f"({ROW}) RETURNS {self._scored} COST 500 {pinned}",
            "explain": f"({ROW}, falcc_favorable {DIALECT.text_type}) "
            f"RETURNS {self._explained} COST 2000 {pinned}",
        }
        bodies = [_body(predict), _body(score, self._scored), _body(explain, self._explained)]
        inner = [*map(self._versioned, headers), self._has_type, self._is_plain_path]
        return [
            *(
                fill("postgres/version.sql", name=self._versioned(form), header=header, body=body)
                for (form, header), body in zip(headers.items(), bodies, strict=True)
            ),
            fill("postgres/grant.sql", functions=",\n    ".join(inner)),
        ]

    def _mistyped(self) -> dict[str, str]:
        """A NULL of the column's type is a constant, so planning removes each check that passes."""
        refusals = {}
        for column in self._model.columns:
            value = source_inputs(DIALECT).reference(column.name)
            types = DIALECT.text(f"{{{','.join(TYPES[column.kind])}}}")
            fits = f"{self._has_type}(CASE WHEN FALSE THEN {value} END, {types})"
            held = f"The column {column.name!r} held {EXPECTED[column.kind]} in training."
            message = f"{DIALECT.text(f'{held} Cast it to that, from ')} || pg_typeof({value})"
            refusals[f"NOT {fits} AND {value} IS NOT NULL"] = message
        return refusals

    def switch(self) -> list[str]:
        favorable = f"favorable anycompatible DEFAULT NULL::{DIALECT.text_type}"
        forms = {
            "predict": (ROW, "anyelement", "falcc_row", self._prediction_type),
            "score": (ROW, "anyelement", "falcc_row", self._scored),
            "explain": (
                f"{ROW}, {favorable}",
                "anyelement, anycompatible",
                f"falcc_row, favorable::{DIALECT.text_type}",
                self._explained,
            ),
        }
        wanted = ",\n        ".join(
            f"({DIALECT.literals([f'{self._own(form)}({types})', returned])})"
            for form, (_, types, _, returned) in forms.items()
        )
        return [
            _block("postgres/retype.sql", wanted=wanted),
            *(
                fill(
                    "postgres/switch.sql",
                    name=self._own(form),
                    parameters=parameters,
                    returned=returned,
                    body=_quoted(f"SELECT {self._versioned(form)}({arguments})"),
                )
                for form, (parameters, _, arguments, returned) in forms.items()
            ),
        ]


def _body(program: Program, row_type: str | None = None) -> str:
    results = ",\n        ".join(program.results.values())
    lines = [f"    RETURN {f'ROW({results})::{row_type}' if row_type else results};"]
    declared: list[str] = []

    def as_block() -> list[str]:
        return ["DECLARE", *declared, "BEGIN", *lines, "END;"] if declared else lines

    # Each exit is followed by a block, so that a row which leaves sets up no later variable.
    for step in reversed(program.steps):
        if isinstance(step, Exit):
            lines = [
                f"    IF ({step.condition}) THEN RETURN {step.prediction}; END IF;",
                *as_block(),
            ]
            declared = []
        else:
            lines[:0] = (f"    {name} := {sql};" for name, sql in step.items())
            declared[:0] = (f"    {name} {DIALECT.type(program.types[name])};" for name in step)
    return _quoted("\n".join(["BEGIN", *_raising(program.refusals), *as_block(), "END"]))


def _raising(refusals: Mapping[str, str]) -> list[str]:
    if not refusals:
        return []
    return [
        "    IF (" + "\n        OR ".join(refusals) + ") THEN",
        "        RAISE data_exception USING MESSAGE = CASE",
        *(f"            WHEN {when} THEN {message}" for when, message in refusals.items()),
        "        END;",
        "    END IF;",
    ]


def _union_over(count: int, body: Callable[[str], str]) -> str:
    numbers = f"generate_series(0, {count - 1}) AS falcc__each"
    return f"(SELECT bit_or({body('falcc__each')}) FROM {numbers})"


def _cell(value: Cell) -> str:
    if isinstance(value, str) or not isinstance(value, Sequence):
        return DIALECT.literal(value)
    return DIALECT.array(value) if value else "'{}'"


def _block(path: str, **parts: str) -> str:
    return f"DO {_quoted(fill(path, **parts))}"


def _quoted(code: str) -> str:
    """Between marks that none of the user's names and values contains."""
    marks = (f"$falcc{'_' * length}$" for length in itertools.count())
    mark = next(mark for mark in marks if mark not in code)
    return f"{mark}\n{code}\n{mark}"
