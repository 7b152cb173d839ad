"""Audit a table: count in its database, then work out the figures from the counts."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from falcc_db.auditing.controls import AFTERWARDS
from falcc_db.auditing.examination import Examination
from falcc_db.auditing.opening import read_for_models
from falcc_db.auditing.question import Question, fitting_model, stored_model
from falcc_db.auditing.result import Audit
from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.registry import registry_of
from falcc_db.errors import OptionError
from falcc_db.files.notation import Notation
from falcc_db.options.audit import AuditOptions
from falcc_db.options.declaring import checked, takes
from falcc_db.profile import Entry, Profile
from falcc_db.sources.source import open_source


@takes(AuditOptions, Notation)
def audit(
    conn: Any = None,
    table: Any = None,
    *,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
    **options: Any,
) -> Audit:
    """Measure how groups are treated, overall and among similar people.

    `table` is a data frame, a file, or the name of a table or view in `conn`. With `decision` or
    `score` no model is needed, and a data frame or a file may be given alone, with no connection.
    Otherwise the model that is stored in `conn` is audited. In PostgreSQL and Spark, `schema` is
    where it is, if not in the current schema.
    """
    with _examined(conn, table, name, schema, options) as examination:
        return examination.result()


@takes(AuditOptions, Notation)
def audit_dry_run(
    conn: Any = None,
    table: Any = None,
    *,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
    **options: Any,
) -> Profile:
    """Say which columns `audit` would take for groups and for controls, and why not the others."""
    with _examined(conn, table, name, schema, options) as examination:
        controls = examination.controls
    entries = {c.name: Entry(c.name, "sensitive", c) for c in examination.attributes}
    for column, entry in controls.profile.entries.items():
        reason = controls.left_out.get(column)
        if column in controls.values:
            entry = Entry(column, "control", entry.column)
        elif entry.role in ("feature", "copy"):
            entry = Entry(
                column, "leak" if reason == AFTERWARDS else "no control", entry.column, reason
            )
        entries[column] = entry
    warnings = (f"{doubt.column} {doubt.why}." for doubt in controls.doubts())
    notes = (*examination.notes, *controls.profile.notes, *map(str, controls.profile.problems))
    return replace(
        controls.profile, entries=entries, notes=notes, warnings=tuple(warnings), problems=()
    )


@contextmanager
def _examined(
    conn: Any, table: Any, name: str, schema: str | None, options: dict[str, Any]
) -> Iterator[Examination]:
    if table is None:
        conn, table = None, conn
    given = {option: value for option, value in options.items() if value is not None}
    question = Question(**checked(AuditOptions, given))
    if conn is None and question.needs_model:
        raise OptionError(
            "Name the column of decisions with the option decision, or give both a model's "
            "database and the rows to audit."
        )
    with nullcontext() if conn is None else registry_of(conn, "read", name, schema) as registry:
        stored, question = stored_model(registry, question) if registry else (None, question)
        expected = stored.record.model.columns if stored and question.needs_model else ()
        wanted = [*question.named, *filter(None, [question.key]), *(c.name for c in expected)]
        engine = registry.engine if registry else None
        with open_source(table, engine, Notation.of(given), wanted) as rows:
            # Whether a model fits the rows can be told only once they have been read without it.
            source = rows if question.needs_model else read_for_models(rows, [], question)
            stored, question = fitting_model(stored, question, source)
            source = read_for_models(rows, [stored.record.model], question) if stored else source
            source.tell_notes()
            yield Examination(source, stored, question, registry)
