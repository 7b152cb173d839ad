"""Audit a table: count in its database, then work out the figures from the counts."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from falcc_db.auditing.examination import Examination
from falcc_db.auditing.opening import audit_source
from falcc_db.auditing.question import Question
from falcc_db.auditing.result import Audit
from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.registry import registry_of
from falcc_db.errors import OptionError
from falcc_db.files.notation import Notation
from falcc_db.options.audit import AuditOptions
from falcc_db.options.declaring import checked, takes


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
    if table is None:
        conn, table = None, conn
    given = {option: value for option, value in options.items() if value is not None}
    question = Question(**checked(AuditOptions, given))
    if conn is None and question.needs_model:
        raise OptionError(
            "Name the column of decisions with the option decision, or give both a model's "
            "database and the rows to audit."
        )
    with (
        nullcontext() if conn is None else registry_of(conn, "read", name, schema) as registry,
        audit_source(registry, table, question, Notation.of(given)) as (rows, asked),
    ):
        found = Examination(*asked, registry).result()
    # A report is passed on, so it names no folder.
    return replace(found, table=Path(rows.name).name) if rows.file else found
