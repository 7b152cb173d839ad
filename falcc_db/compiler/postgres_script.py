"""The statements that deploy a model to PostgreSQL: three tables and its functions."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from falcc_db.compiler.explaining import EXPLAINED, explaining
from falcc_db.compiler.judging import source_inputs
from falcc_db.compiler.postgres_programs import DIALECT, function_body, quoted, union_over
from falcc_db.compiler.postgres_shortcut import shortcut_sql
from falcc_db.compiler.programs import PREDICTION, SCORED, Exit, Program, predicting, scoring
from falcc_db.compiler.release import Release
from falcc_db.compiler.tables import COLUMNS, Cell, Names, model_rows
from falcc_db.errors import DatabaseError
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import EXPECTED
from falcc_sql import fill

NAME_BYTES = 63
ROW = "falcc_row anyelement"
INLINED = "LANGUAGE sql STABLE"
PROCEDURAL = "LANGUAGE plpgsql STABLE"
"""PL/pgSQL plans each expression once per connection. A large SQL function would be compiled by the
JIT in every query if it were inlined, and run many times slower if it were not."""
HELPERS = ("has_type", "is_plain_path", "is_table")
"""Functions that all versions share."""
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
_INPUTS = source_inputs(DIALECT)


@dataclass(frozen=True)
class _Function:
    purpose: str
    returned: str
    traits: str
    body: str
    parameters: str = ROW

    def sql(self, name: str) -> str:
        return fill("postgres/function.sql", name=name, **asdict(self))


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

    def _own(self, part: str) -> str:
        return f"{self._release.schema}.{DIALECT.identifier(self._release.names.of(part))}"

    def _helper(self, part: str) -> str:
        return self._own(f"_{part}")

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
            *(fill(f"postgres/{part}.sql", name=self._helper(part)) for part in HELPERS),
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
        """The release's own, which nothing calls until the switch."""
        model, mistyped = self._model, self._mistyped()
        score = scoring(model, DIALECT, self._release.version)
        explain = explaining(model, DIALECT, union_over, DIALECT.as_text("falcc_favorable"))
        score.refusals |= mistyped
        explain.refusals |= mistyped
        pinned = "SET search_path = pg_catalog, pg_temp"
        made = {
            "score": _Function(
                "The decision, with the region, group and status.",
                self._scored,
                f"{PROCEDURAL} COST 500 {pinned}",
                function_body(score, self._scored),
            ),
            "explain": _Function(
                "The decision, with its reasons.",
                self._explained,
                f"{PROCEDURAL} COST 2000 {pinned}",
                function_body(explain, self._explained),
                f"{ROW}, falcc_favorable {DIALECT.text_type}",
            ),
            **self._predicting(),
        }
        inner = [*map(self._versioned, made), *map(self._helper, HELPERS)]
        return [
            *(function.sql(self._versioned(part)) for part, function in made.items()),
            fill("postgres/grant.sql", functions=",\n    ".join(inner)),
        ]

    def _predicting(self) -> dict[str, _Function]:
        """`predict`, and the functions that it calls."""
        returned, traits = self._prediction_type, f"{PROCEDURAL} COST 100"

        def call(part: str, row: str = "falcc_row") -> str:
            return f"{self._versioned(part)}({row})"

        # Setting search_path for each row would cost as much as the rest of the decision.
        is_plain_path = f"{self._helper('is_plain_path')}()"
        unusual = "\n        OR ".join([f"NOT {is_plain_path}", *self._mistyped()])
        safely = Exit(unusual, f"({call('score')}).{PREDICTION}")
        program = predicting(self._model, DIALECT)
        program.steps.insert(0, safely)
        whole = _Function("The decision for any row.", returned, traits, function_body(program))
        shortcut = shortcut_sql(self._model)
        if shortcut is None:
            return {"predict": whole}

        decision = f"COALESCE({shortcut},\n{call('whole')})"
        fits = fill(
            "postgres/fits.sql",
            is_table=self._helper("is_table"),
            columns=", ".join(_INPUTS.reference(column.name) for column in self._model.columns),
            is_usual="\n        AND ".join(
                [is_plain_path, *map(self._has_right_type, self._model.columns)]
            ),
        )
        return {
            "whole": whole,
            "quick": _Function(
                "The decision, by a shortcut that answers for most rows.",
                returned,
                traits,
                function_body(Program([safely], results={PREDICTION: decision})),
            ),
            "inline": _Function(
                "The same, for the planner to put in the query. That saves a call for each row.",
                returned,
                INLINED,
                quoted(f"SELECT {decision}"),
            ),
            "fits": _Function(
                "Whether to do so. Its argument is a constant, so it runs once, in planning.",
                "BOOLEAN",
                "LANGUAGE plpgsql IMMUTABLE",
                quoted(fits),
            ),
            "predict": _Function(
                "Planning leaves one branch of this.",
                returned,
                INLINED,
                quoted(
                    f"SELECT CASE WHEN {call('fits', _null_like('falcc_row'))}\n"
                    f"THEN {call('inline')} ELSE {call('quick')} END"
                ),
            ),
        }

    def _has_right_type(self, column: Column) -> str:
        value = _null_like(_INPUTS.reference(column.name))
        types = DIALECT.text(f"{{{','.join(TYPES[column.kind])}}}")
        return f"{self._helper('has_type')}({value}, {types})"

    def _mistyped(self) -> dict[str, str]:
        refusals = {}
        for column in self._model.columns:
            value = _INPUTS.reference(column.name)
            held = f"The column {column.name!r} held {EXPECTED[column.kind]} in training."
            message = f"{DIALECT.text(f'{held} Cast it to that, from ')} || pg_typeof({value})"
            refusals[f"NOT {self._has_right_type(column)} AND {value} IS NOT NULL"] = message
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
                _Function(
                    "Planning inlines this, so a statement keeps its version to the end.",
                    returned,
                    INLINED,
                    quoted(f"SELECT {self._versioned(form)}({arguments})"),
                    parameters,
                ).sql(self._own(form))
                for form, (parameters, _, arguments, returned) in forms.items()
            ),
        ]


def _null_like(value: str) -> str:
    """A constant of the value's type, so that a check of that type runs in planning alone."""
    return f"CASE WHEN FALSE THEN {value} END"


def _cell(value: Cell) -> str:
    if isinstance(value, str) or not isinstance(value, Sequence):
        return DIALECT.literal(value)
    return DIALECT.array(value) if value else "'{}'"


def _block(path: str, **parts: str) -> str:
    return f"DO {quoted(fill(path, **parts))}"
