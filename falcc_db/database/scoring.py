"""Score rows inside the engine, through a view or a data frame."""

from typing import Any

from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.registry import registry_of
from falcc_db.errors import DatabaseError, OptionError
from falcc_db.model.model import Model
from falcc_db.model.reasons import favorable_index, require_favorable


def score(
    rows: Any,
    *,
    reasons: bool = False,
    favorable: object = None,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
) -> Any:
    """Add the columns of `falcc_score` to a Spark DataFrame, or with `reasons` `falcc_explain`'s.

    The result keeps the version that serves now. Its plan has no shuffle and runs no Python.
    """
    if not hasattr(type(rows), "sparkSession"):
        raise OptionError(
            f"Give score a Spark DataFrame, not {type(rows).__name__}. "
            "For a pandas one, call the classifier's decide."
        )
    with registry_of(rows.sparkSession, "read", name, schema) as registry:
        release = registry.release()
        named = _explained(release.model, reasons, favorable)
        return registry.deployer.score_frame(release, rows, named)


def create_view(
    conn: Any,
    table: str,
    view: str,
    *,
    reasons: bool = False,
    favorable: object = None,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
) -> None:
    """Make `view` show the table with the serving version's decisions, now and after any deploy.

    It has the columns of `falcc_score`, or with `reasons` those of `falcc_explain`. In DuckDB,
    types that BI drivers do not know, such as ENUM and STRUCT, become text. In PostgreSQL, `schema`
    is where the model is and the view is made, if not in the current one.
    """
    with registry_of(conn, "write", name, schema) as registry:
        release = registry.release()
        named = _explained(release.model, reasons, favorable)
        if registry.engine.columns_of(view) is not None:
            raise DatabaseError(f"{view!r} exists, and was left alone. Drop it, or name another.")
        registry.deployer.create_view(release, table, view, named)


def _explained(model: Model, reasons: bool, favorable: object) -> str | None:
    """The favourable value if reasons are wanted, and otherwise None."""
    favorable_index(model, favorable)  # A wrong value is refused even where it is not needed.
    return model.label.values[require_favorable(model, favorable)] if reasons else None
