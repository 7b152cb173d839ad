"""The macros that audit a table and measure its drift from SQL."""

from collections.abc import Sequence

from falcc_db.compiler.counts import Measures, counts_sql, histograms_sql
from falcc_db.compiler.inputs import ROW, all_of, label_index_sql, source_inputs
from falcc_db.compiler.tables import Names
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.engines.duckdb.drift import DRIFT, column_histograms, drift_sql
from falcc_db.engines.duckdb.macros import well_typed
from falcc_db.engines.duckdb.statistics import (
    BAD_WEIGHTS,
    BLANKS,
    UNKNOWN,
    misfit,
    statistics_sql,
    tallies_sql,
)
from falcc_db.engines.engine import Engine
from falcc_db.model.model import Model
from falcc_db.model.reasons import other_favorable
from falcc_db.options.audit import AuditOptions
from falcc_db.options.declaring import declared
from falcc_db.schema.columns import SPACES, Column
from falcc_db.schema.label import Label
from falcc_sql import fill

NO_BASELINE = "This model was not made by training, so it has no baseline to measure drift from."
_REFERENCES = (
    "CASE WHEN reference IS NULL THEN [] WHEN typeof(reference) LIKE '%]'"
    " THEN TRY_CAST(reference AS VARCHAR[]) ELSE [reference::VARCHAR] END"
)
_BY = f"{ROW}.falcc__by"
_SEGMENT = (
    f'CASE WHEN "by" IS NOT NULL THEN COALESCE(NULLIF(trim(CASE'
    f" WHEN {DIALECT.has_kind(_BY, 'date')} THEN regexp_extract({_BY}::VARCHAR, '^\\d+-\\d+')"
    f" WHEN {DIALECT.has_kind(_BY, 'number')} THEN regexp_replace({_BY}::VARCHAR, '\\.0+$', '')"
    f" ELSE {DIALECT.as_text(_BY)} END, {DIALECT.text(SPACES)}), ''), '{UNKNOWN}') END"
)
"""This is the twin of `Source.segment_sql` and `named_segments` together."""


def seeded_fraction(row_number: str, seed: int) -> str:
    return f"hash(hash({row_number}) // 2 + {seed}) / {DIALECT.double(2.0**64)}"


def audit_parameters() -> str:
    """The audit's options that SQL takes, with their defaults."""
    options = sorted(declared(AuditOptions).items(), key=lambda each: each[1].in_sql)
    return ", ".join(
        f"{DIALECT.identifier(name)} := {'NULL' if option.default is None else option.default}"
        for name, option in options
        if option.in_sql
    )


def refusing_macro(name: str, why: str) -> str:
    """It takes the audit's parameters, among which are those of the other macros."""
    name, why = DIALECT.identifier(name), DIALECT.text(why)
    return fill("duckdb/refusal.sql", name=name, parameters=audit_parameters(), why=why)


def audit_macro(model: Model, names: Names, version: int) -> str:
    attributes = model.groups.columns
    source = _source("decision", "outcome", "by", "weight")
    if model.person:
        source = "({})".format(
            fill(
                "people.sql",
                source=f"(SELECT *, {_optional(model.person)} AS falcc__person FROM {source})",
                person=DIALECT.as_text(f"{ROW}.falcc__person"),
                segment=_SEGMENT,
                row_number=Engine.row_number,
                lot=seeded_fraction("falcc__lot", 1),
            )
        )
    weight = DIALECT.opaque(f"CASE WHEN weight IS NULL THEN 1 ELSE {ROW}.falcc__weight::DOUBLE END")
    counts = (
        f"SELECT *, {_class_sql(model.label, 'truth', 'an outcome')} AS turned_out"
        f" FROM ({_counts(model, version, attributes, source, f'{ROW}.falcc__outcome', weight)})"
        f" WHERE CASE WHEN unweighable > 0 THEN error({DIALECT.text(BAD_WEIGHTS)}) ELSE TRUE END"
    )
    favorable = _favorable_sql(model)
    statistics = statistics_sql(
        model,
        tallies_sql(model, attributes, counts, favorable),
        favorable=favorable,
        threshold="threshold",
        confidence="confidence",
        has_outcomes="outcome IS NOT NULL",
        references=_REFERENCES,
        version=str(version),
    )
    return fill(
        "duckdb/audit.sql",
        audit=DIALECT.identifier(names.of("audit")),
        parameters=audit_parameters(),
        statistics=statistics,
    )


def drift_macro(model: Model, names: Names, version: int) -> str:
    """It reads only the columns that scoring reads, so a blind model needs no sensitive one."""
    name, source = DIALECT.identifier(names.of("drift")), _source("decision", "by")
    if model.baseline is None:
        return refusing_macro(names.of("drift"), NO_BASELINE)
    histograms = column_histograms(model, model.baseline, model.columns, source_inputs(DIALECT))
    binned = histograms_sql([each.sql for each in histograms], source, DIALECT, segment=_SEGMENT)
    counts = _counts(model, version, (), source, "NULL", None)
    return fill(
        "duckdb/drift.sql",
        drift=name,
        columns=", ".join(DRIFT),
        bins=drift_sql(model, model.baseline, histograms, counts, binned, is_trained=True),
    )


def _source(*parameters: str) -> str:
    """The table, with a copy of the column that each parameter names, or else a NULL."""
    copies = ", ".join(
        f"COLUMNS([COALESCE(\"{each}\"::VARCHAR, 'falcc__none')]) AS falcc__{each}"
        for each in parameters
    )
    return (
        f"(SELECT *, {copies} FROM (SELECT *, NULL AS falcc__none FROM query_table(falcc_source)))"
    )


def _counts(
    model: Model,
    version: int,
    attributes: Sequence[Column],
    source: str,
    outcome: str,
    weight: str | None,
) -> str:
    keys = {
        "given": DIALECT.as_text(f"{ROW}.falcc__decision"),
        "truth": DIALECT.as_text(outcome),
        "segment": _SEGMENT,
    }
    where = well_typed([*model.columns, *(c for c in attributes if c not in model.columns)])
    counts = counts_sql(
        [model], DIALECT, attributes, source, measures=Measures(keys), weight=weight, where=where
    )
    given = _class_sql(model.label, "given", "a decision")
    return (
        f"SELECT *, CASE WHEN decision IS NULL THEN decision_0 ELSE {given} END AS decided_as"
        f" FROM ({counts}) WHERE {_is_no_partial_log(model, version)}"
    )


def _is_no_partial_log(model: Model, version: int) -> str:
    """Raise an error for the entries of a log that Python's `entries_with_inputs` sets apart."""
    values = [source_inputs(DIALECT).reference(column.name) for column in model.features] or ["1"]
    return fill(
        "duckdb/partial_log.sql",
        logged_by=_optional("falcc_version"),
        batch=_optional("falcc_batch"),
        version=str(version),
        has_none=all_of([f"{value} IS NULL" for value in values]),
        counts=", ".join(f"count({value})" for value in values),
    )


def _optional(name: str) -> str:
    """The column of that name, or NULL if the table has none."""
    names = DIALECT.literals([name.lower(), "falcc__none"])
    return f"COALESCE(*COLUMNS(lambda falcc__name: lower(falcc__name) IN ({names})))"


def _class_sql(label: Label, text: str, what: str) -> str:
    """Which of the label's values `text` is. A missing value gives NULL, and any other an error."""
    complaint = f"error('''' || {text} || {DIALECT.text(misfit(label, what))})"
    is_blank = DIALECT.among(DIALECT.fold(text, SPACES), BLANKS)
    index = label_index_sql(label, text, DIALECT)
    return f"COALESCE({index}, CASE WHEN NOT {is_blank} THEN {complaint} END)"


def _favorable_sql(model: Model) -> str:
    """This is the twin of `favorable_index`."""
    index = _class_sql(model.label, "CAST(favorable AS VARCHAR)", "the favourable value")
    if model.favorable is None:
        return index
    refusal = f"error({DIALECT.text(other_favorable(model))})"
    return f"CASE WHEN {index} <> {model.favorable} THEN {refusal} ELSE {model.favorable} END"
