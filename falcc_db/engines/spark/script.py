"""The statements that deploy a model to Spark, which has no transactions.

One view says which release serves, and gives its tables. Every statement but the last leaves that
view alone, and so changes no answer. The last one alters it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from falcc_db.compiler.forms import compile_form
from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.program import nest
from falcc_db.compiler.release import Release
from falcc_db.compiler.tables import COLUMNS, MODEL_TABLES, Names, model_rows
from falcc_db.engines.spark.dialect import DIALECT
from falcc_db.engines.spark.rendering import (
    ACCEPTED,
    IN_FUNCTION,
    RESULTS,
    VARIANT,
    function_body,
    projections,
    struct,
)
from falcc_db.model.model import Model
from falcc_sql import fill

SERVING = "_serving"
Standings: TypeAlias = Sequence[Sequence[int | None]]
"""Each stored version's `version`, `serving`, `served_after` and `rolled_back`."""


def script(model: Model, names: Names, version: int, schema: str = "default") -> str:
    writer = Writer(Release(model, names, version, DIALECT.identifier(schema)))
    body = [*writer.staging(), *writer.switching(previous=None, standings=[])]
    return "".join(f"{each};\n\n" for each in body)


def own(schema: str, names: Names, part: str) -> str:
    return f"{schema}.{DIALECT.identifier(names.of(part))}"


def serving_view(schema: str, names: Names) -> str:
    """What makes the view if there is none, with nothing serving."""
    state = _state(None, None, [], f"CAST(NULL AS {_held_type()})")
    return f"CREATE VIEW IF NOT EXISTS {own(schema, names, SERVING)} AS\n{state}"


def _state(tag: str | None, prediction_type: str | None, standings: Standings, held: str) -> str:
    numbers = [[None if cell is None else int(cell) for cell in row] for row in standings]
    return fill(
        "spark/serving.sql",
        tag=DIALECT.literal(tag),
        prediction_type=DIALECT.literal(prediction_type),
        standings=DIALECT.from_json(numbers, "ARRAY<ARRAY<INTEGER>>"),
        held=held,
    )


def _table_type(part: str) -> str:
    return f"ARRAY<{_struct_type(COLUMNS[part])}>"


def _held_type() -> str:
    return _struct_type({"query": "VARCHAR", **{part: _table_type(part) for part in MODEL_TABLES}})


def _struct_type(types: Mapping[str, str]) -> str:
    return f"STRUCT<{', '.join(f'{name}: {DIALECT.type(t)}' for name, t in types.items())}>"


@dataclass(frozen=True)
class Writer:
    release: Release

    @property
    def prediction_type(self) -> str:
        return DIALECT.type(self.release.model.label.type)

    def _own(self, part: str) -> str:
        return own(self.release.schema, self.release.names, part)

    def versioned(self, form: str, tag: str | None = None) -> str:
        return self._own(f"_{form}_{tag or self.release.tag}")

    def staging(self) -> list[str]:
        """The release's own functions, which nothing calls yet."""
        model = self.release.model
        made = []
        for form in FORMS.values():
            program = compile_form(
                form, model, IN_FUNCTION, version=self.release.version, favorable="falcc_favorable"
            )
            body = function_body(program, model.columns)
            made.append(self._function(self.versioned(form.name), form.name, body))
        return [*made, self._holder()]

    def _holder(self) -> str:
        """A metastore may limit a view's text to 32,700 characters, but not a function's."""
        held = {"query": DIALECT.text(self.query())}
        for part, rows in model_rows(self.release.model, self.release.version).items():
            named = [dict(zip(COLUMNS[part], row, strict=True)) for row in rows]
            held[part] = DIALECT.from_json(named, _table_type(part))
        header = f"CREATE OR REPLACE FUNCTION {self.versioned('tables')}()"
        return f"{header}\nRETURNS {_held_type()}\nRETURN {struct(held)}"

    def switching(self, previous: str | None, standings: Standings) -> list[str]:
        """`previous` is the tag of the release that is to serve until the last of these."""
        release, serving = self.release, self._own(SERVING)
        views = {part: f"inline(held.{part})" for part in MODEL_TABLES} | {"query": "held.query"}
        state = _state(
            release.tag, self.prediction_type, standings, f"{self.versioned('tables')}()"
        )
        return [
            serving_view(release.schema, release.names),
            *(
                f"CREATE VIEW IF NOT EXISTS {self._own(part)} AS SELECT {columns} FROM {serving}"
                for part, columns in views.items()
            ),
            *(self._dispatcher(form, previous) for form in FORMS),
            f"ALTER VIEW {serving} AS\n{state}",
        ]

    def query(self, source: str = "IDENTIFIER(:source)") -> str:
        """The source's columns, and those of `falcc_score`."""
        model = self.release.model
        program = compile_form(FORMS["score"], model, DIALECT, version=self.release.version)
        made = projections(program, model.columns)
        checked = f"(SELECT *, {made.condition} AS {ACCEPTED} FROM {source} AS {ROW})"
        return fill(
            "spark/query.sql",
            steps=", ".join(made.names),
            results=RESULTS,
            gathering=made.gathering,
            rows=nest(made.steps, checked, DIALECT, kept="*", where=ACCEPTED),
        )

    def _dispatcher(self, form: str, previous: str | None) -> str:
        arguments = VARIANT + (", falcc_favorable" if FORMS[form].takes_favorable else "")
        tags = dict.fromkeys(filter(None, [self.release.tag, previous]))
        name = self.release.names.of(form)
        body = fill(
            "spark/dispatch.sql",
            serving=self._own(SERVING),
            releases="\n    ".join(
                f"WHEN {DIALECT.text(tag)} THEN {self.versioned(form, tag)}({arguments})"
                for tag in tags
            ),
            stale=DIALECT.text(
                f"{name} does not know the serving version. If another session has deployed one, "
                "open a new session. Otherwise deploy again."
            ),
        )
        return self._function(self._own(form), form, body)

    def _function(self, name: str, form: str, body: str) -> str:
        parameters, types = f"{VARIANT} VARIANT", FORMS[form].types(self.release.model)
        if FORMS[form].takes_favorable:
            parameters += ", falcc_favorable STRING DEFAULT NULL"
        returned = DIALECT.type(*types.values()) if FORMS[form].is_scalar else _struct_type(types)
        return f"CREATE OR REPLACE FUNCTION {name}({parameters})\nRETURNS {returned}\nRETURN {body}"
