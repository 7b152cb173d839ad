"""The statements that deploy a model to Spark. Only the last one changes any answer."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from falcc_db.compiler.forms import compile_form
from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.outputs import FORMS, Form
from falcc_db.compiler.program import nest
from falcc_db.compiler.tables import COLUMNS, Names, model_rows
from falcc_db.engines.release import Release
from falcc_db.engines.spark.dialect import DIALECT
from falcc_db.engines.spark.rendering import (
    ACCEPTED,
    IN_FUNCTION,
    RESULTS,
    VARIANT,
    function_body,
    projections,
)
from falcc_db.engines.spark.state import SERVING, Views, serving_query, struct_type
from falcc_db.model.model import Model
from falcc_db.model.reasons import REASON_COLUMNS
from falcc_sql import fill

SOURCE = "IDENTIFIER(:source)"
"""The parameter by which the query in `falcc_query` is given its table."""


def script(model: Model, names: Names, version: int, schema: str | None) -> str:
    writer = Writer(Release(model, names, version, DIALECT.path(schema or "default")))
    body = [*writer.staging(), *writer.views.groundwork(), *writer.switching(Previous(), {})]
    return "".join(f"{each};\n\n" for each in body)


@dataclass(frozen=True)
class Previous:
    """What serves until the switch. A script does not know it."""

    tag: str | None = None
    forms: Collection[str] = ()
    """The forms for which that release has a function that can still be called."""
    held: Mapping[str, str] = field(default_factory=dict)
    """The text of `falcc__held`, by the tag."""


@dataclass(frozen=True)
class Writer:
    release: Release

    @property
    def views(self) -> Views:
        return Views(self.release.schema, self.release.names)

    @property
    def prediction_type(self) -> str:
        return DIALECT.type(self.release.model.label.type)

    def versioned(self, form: str, tag: str | None = None) -> str:
        return self.views.own(f"_{form}_{tag or self.release.tag}")

    def staging(self) -> list[str]:
        """Create the release's own functions, which nothing calls yet."""
        model, made = self.release.model, []
        for form in FORMS.values():
            program = compile_form(
                form, model, IN_FUNCTION, version=self.release.version, favorable="falcc_favorable"
            )
            body = function_body(program, model.columns)
            made.append(self._function(f"FUNCTION {self.versioned(form.name)}", form, body))
        return made

    def switching(self, previous: Previous, history: Mapping[str, Any]) -> list[str]:
        """Make everything ready for both releases, and then switch to this one."""
        release, views = self.release, self.views
        held: dict[str, Any] = {"query": self.query(), **history}
        for part, rows in model_rows(release.model, release.version).items():
            held[part] = [dict(zip(COLUMNS[part], row, strict=True)) for row in rows]
        text = json.dumps(held, ensure_ascii=False, separators=(",", ":"))
        return [
            *views.holding({**previous.held, release.tag: text}),
            *views.tables(),
            *(
                self.dispatcher(f"FUNCTION {views.own(name)}", form, views.own(SERVING), previous)
                for name, form in FORMS.items()
            ),
            f"ALTER VIEW {views.own(SERVING)} AS "
            + serving_query(release.tag, self.prediction_type),
        ]

    def query(self, source: str = SOURCE, favorable: str | None = None) -> str:
        """A query for the source's columns and scores, and with `favorable` its reasons."""
        model, version, form = self.release.model, self.release.version, FORMS["score"]
        if favorable is not None:
            form = Form("query", form.outputs + REASON_COLUMNS, takes_favorable=True)
        named = DIALECT.literal(favorable)
        program = compile_form(form, model, DIALECT, version=version, favorable=named)
        made = projections(program, model.columns)
        checked = f"(SELECT *, {made.condition} AS {ACCEPTED} FROM {source} AS {ROW})"
        return fill(
            "spark/query.sql",
            steps=", ".join(made.names),
            results=RESULTS,
            gathering=made.gathering,
            rows=nest(made.steps, checked, DIALECT, kept="*", where=ACCEPTED),
        )

    def dispatcher(self, function: str, form: Form, serving: str, previous: Previous) -> str:
        """Define a function that passes its row to the release which the view `serving` names."""
        arguments = VARIANT + ", falcc_favorable" * form.takes_favorable
        calls = {}
        if previous.tag and form.name in previous.forms:
            call = f"{self.versioned(form.name, previous.tag)}({arguments})"
            # A variant is cast by name, so a column that was added since then becomes NULL.
            widened = f"CAST(to_variant_object({call}) AS {self._returned(form)})"
            calls[previous.tag] = call if form.is_scalar else widened
        calls[self.release.tag] = f"{self.versioned(form.name)}({arguments})"
        body = fill(
            "spark/dispatch.sql",
            serving=serving,
            releases="\n    ".join(f"WHEN {DIALECT.text(t)} THEN {c}" for t, c in calls.items()),
            stale=DIALECT.text(
                f"{self.release.names.of(form.name)} does not know the serving version. If another "
                "session has deployed one, open a new session. Otherwise deploy again."
            ),
        )
        return self._function(function, form, body)

    def _returned(self, form: Form) -> str:
        types = form.types(self.release.model)
        return DIALECT.type(*types.values()) if form.is_scalar else struct_type(types)

    def _function(self, function: str, form: Form, body: str) -> str:
        favorable = ", falcc_favorable STRING DEFAULT NULL" * form.takes_favorable
        return (
            f"CREATE OR REPLACE {function}({VARIANT} VARIANT{favorable})\n"
            f"RETURNS {self._returned(form)}\nRETURN {body}"
        )
