"""The macro that audits a table from SQL."""

from falcc_db.compiler.counts import counts_sql
from falcc_db.compiler.tables import Names
from falcc_db.engines.duckdb.statistics import (
    CONFIDENCE,
    DIALECT,
    FOUR_FIFTHS,
    Settings,
    class_sql,
    favorable_sql,
    statistics_sql,
)
from falcc_db.model.model import Model
from falcc_sql import fill


def audit_macro(model: Model, names: Names, version: int, well_typed: str) -> str:
    """`well_typed` is a condition that raises an error if a column has the wrong type."""
    attributes = model.groups.columns
    counts = counts_sql(
        [model],
        DIALECT,
        attributes,
        "(SELECT *, NULL AS falcc__none FROM query_table(falcc_source))",
        extras={"given": _column_named_by("decision"), "truth": _column_named_by("outcome")},
        where=well_typed,
    )
    given = class_sql(model.label, "given", "a decision")
    counts = (
        f"SELECT *, CASE WHEN decision IS NULL THEN decision_0 ELSE {given} END AS decided_as,"
        f" {class_sql(model.label, 'truth', 'an outcome')} AS turned_out FROM ({counts})"
    )
    favorable = favorable_sql(model, "favorable")
    settings = Settings(favorable, "threshold", "confidence", "outcome IS NOT NULL")
    return fill(
        "duckdb/audit.sql",
        audit=DIALECT.identifier(names.of("audit")),
        threshold=str(FOUR_FIFTHS),
        confidence=str(CONFIDENCE),
        statistics=statistics_sql(model, attributes, counts, settings, version),
    )


def _column_named_by(parameter: str) -> str:
    return DIALECT.as_text(f"COLUMNS([COALESCE({parameter}::VARCHAR, 'falcc__none')])")
