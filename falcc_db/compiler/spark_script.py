"""The statements that deploy a model to Spark, which has no transactions.

One view says which release serves, and holds its tables. Every statement but the last leaves that
view alone, and so changes no answer. The last one alters it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from falcc_db.compiler.explaining import EXPLAINED, explaining
from falcc_db.compiler.judging import nest
from falcc_db.compiler.programs import PREDICTION, SCORED, Program, predicting, scoring
from falcc_db.compiler.release import FORMS, Release
from falcc_db.compiler.spark_programs import (
    DIALECT,
    VARIANT,
    as_columns,
    function_body,
    projections,
    struct,
    union_over,
)
from falcc_db.compiler.tables import COLUMNS, MODEL_TABLES, Cell, Names, model_rows
from falcc_db.model.model import Model
from falcc_sql import fill

SERVING = "_serving"
STANDINGS = {
    column: COLUMNS["versions"][column]
    for column in ("version", "serving", "served_after", "rolled_back")
}
_HELD = {"standings": STANDINGS} | {part: COLUMNS[part] for part in MODEL_TABLES}
_ADDED = {"predict": {}, "score": SCORED, "explain": EXPLAINED}


def script(model: Model, names: Names, version: int, schema: str = "default") -> str:
    writer = Writer(Release(model, names, version, DIALECT.identifier(schema)))
    body = [*writer.staging(), *writer.switching(previous=None, standings=[])]
    return "".join(f"{each};\n\n" for each in body)


def own(schema: str, names: Names, part: str) -> str:
    return f"{schema}.{DIALECT.identifier(names.of(part))}"


def serving_view(schema: str, names: Names) -> str:
    """What makes the view if there is none, with nothing serving."""
    return f"CREATE VIEW IF NOT EXISTS {own(schema, names, SERVING)} AS {_state({}, {})}"


def _state(texts: Mapping[str, str], tables: Mapping[str, Sequence[Sequence[Cell]]]) -> str:
    columns = [
        f"CAST({DIALECT.literal(texts.get(name))} AS STRING) AS {name}"
        for name in ("tag", "prediction_type", "query")
    ]
    for part, types in _HELD.items():
        rows = [dict(zip(types, row, strict=True)) for row in tables.get(part, [])]
        columns.append(f"{DIALECT.from_json(rows, f'ARRAY<{_struct_type(types)}>')} AS {part}")
    return "SELECT\n    " + ",\n    ".join(columns)


def _struct_type(types: Mapping[str, str]) -> str:
    return f"STRUCT<{', '.join(f'{name}: {DIALECT.type(t)}' for name, t in types.items())}>"


def typed_results(program: Program, model: Model, form: str) -> dict[str, str]:
    types = {PREDICTION: model.label.type, **_ADDED[form]}
    return {name: f"CAST({program.results[name]} AS {DIALECT.type(types[name])})" for name in types}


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
        programs = {
            "predict": predicting(model, DIALECT),
            "score": scoring(model, DIALECT, self.release.version),
            "explain": explaining(model, DIALECT, union_over, "falcc_favorable"),
        }
        made = []
        for form, program in programs.items():
            results = typed_results(program, model, form)
            result = struct(results) if _ADDED[form] else results[PREDICTION]
            body = function_body(program, model.columns, result)
            made.append(self._function(self.versioned(form), form, body))
        return made

    def switching(self, previous: str | None, standings: Sequence[Sequence[Cell]]) -> list[str]:
        """`previous` is the tag of the release that is to serve until the last of these."""
        release, serving = self.release, self._own(SERVING)
        views = {part: f"inline({part})" for part in MODEL_TABLES} | {"query": "query"}
        texts = {"tag": release.tag, "prediction_type": self.prediction_type, "query": self.query()}
        tables = {"standings": standings, **model_rows(release.model, release.version)}
        return [
            serving_view(release.schema, release.names),
            *(
                f"CREATE VIEW IF NOT EXISTS {self._own(part)} AS SELECT {columns} FROM {serving}"
                for part, columns in views.items()
            ),
            *(self._dispatcher(form, previous) for form in FORMS),
            f"ALTER VIEW {serving} AS {_state(texts, tables)}",
        ]

    def query(self, source: str = "IDENTIFIER(:source)") -> str:
        """The source's columns, and those of `falcc_score`."""
        model = self.release.model
        program = scoring(model, DIALECT, self.release.version)
        condition, steps = projections(program, model.columns)
        results = typed_results(program, model, "score")
        return fill(
            "spark/query.sql",
            steps=", ".join(name for step in steps for name in step),
            results=as_columns(results),
            rows=nest(steps, source, kept="*", where=condition),
        )

    def _dispatcher(self, form: str, previous: str | None) -> str:
        arguments = VARIANT + (", falcc_favorable" if form == "explain" else "")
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
                f"run REFRESH FUNCTION {name}. Otherwise deploy again."
            ),
        )
        return self._function(self._own(form), form, body)

    def _function(self, name: str, form: str, body: str) -> str:
        parameters, returned = f"{VARIANT} VARIANT", self.prediction_type
        if form == "explain":
            parameters += ", falcc_favorable STRING DEFAULT NULL"
        if _ADDED[form]:
            returned = _struct_type({PREDICTION: self.release.model.label.type, **_ADDED[form]})
        return f"CREATE OR REPLACE FUNCTION {name}({parameters})\nRETURNS {returned}\nRETURN {body}"
