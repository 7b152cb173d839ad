"""The macros that audit a table and measure its drift from SQL."""

from dataclasses import replace

from falcc_db.compiler.counts import Measures, class_sql, counts_sql, histograms_sql
from falcc_db.compiler.inputs import ROW, Inputs
from falcc_db.compiler.population import (
    KEY,
    LOG_COLUMNS,
    Log,
    Population,
    RandomOrder,
    Segments,
    month_sql,
    person_sql,
)
from falcc_db.compiler.tables import Names
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.engines.duckdb.macros import well_typed
from falcc_db.engines.engine import Engine
from falcc_db.limits import MIN_ROWS
from falcc_db.model.model import Model
from falcc_db.model.reasons import other_favorable
from falcc_db.options.audit import AuditOptions
from falcc_db.options.declaring import declared
from falcc_db.profile import people
from falcc_db.profile.names import IDENTIFIER
from falcc_db.schema.columns import SPACES
from falcc_db.statistics.drift import DRIFT, drift_sql, trained_histograms
from falcc_db.statistics.rates import statistics_sql
from falcc_sql import fill

SAMPLED_ROWS = 20_000
"""So many rows are searched for a column that repeats people."""
NO_BASELINE = "This model was not made by training, so it has no baseline to measure drift from."
_REFERENCES = (
    "CASE WHEN reference IS NULL THEN [] WHEN typeof(reference) LIKE '%]'"
    " THEN TRY_CAST(reference AS VARCHAR[]) ELSE [reference::VARCHAR] END"
)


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
    population = replace(
        _population(model, version, "outcome", "weight"),
        attributes=model.groups.columns,
        outcome=DIALECT.as_text(f"{ROW}.falcc__outcome"),
        weight=DIALECT.opaque(
            f"CASE WHEN weight IS NULL THEN 1 ELSE {ROW}.falcc__weight::DOUBLE END"
        ),
    )
    statistics = statistics_sql(
        DIALECT,
        model,
        model.label,
        population.attributes,
        _counts(population, model),
        favorable=_favorable_sql(model),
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
    name, population = DIALECT.identifier(names.of("drift")), _population(model, version)
    if model.baseline is None:
        return refusing_macro(names.of("drift"), NO_BASELINE)
    histograms = trained_histograms(model, model.baseline, model.columns, Inputs(DIALECT))
    binned = histograms_sql(population, [each.sql for each in histograms if each.sql])
    counts = _counts(population, model)
    return fill(
        "duckdb/drift.sql",
        drift=name,
        columns=", ".join(DRIFT),
        bins=drift_sql(DIALECT, histograms, sum(model.regions.people), counts, binned),
    )


def _population(model: Model, version: int, *parameters: str) -> Population:
    """The table gains a copy of each column that has a role, or a NULL if it lacks that column."""
    copies = {
        each: f"COLUMNS([COALESCE(\"{each}\"::VARCHAR, 'falcc__none')])"
        for each in ("decision", "by", *parameters)
    }
    optional = {name: name for name in LOG_COLUMNS} | {"person": model.person or "falcc__none"}
    optional |= {f"sensitive_{n}": column.name for n, column in enumerate(model.groups.columns)}
    for role, name in optional.items():
        names = DIALECT.literals([name.lower(), "falcc__none"])
        copies[role] = f"COALESCE(*COLUMNS(lambda falcc__name: lower(falcc__name) IN ({names})))"
    items = ", ".join(f"{sql} AS falcc__{role}" for role, sql in copies.items())
    texts, by = (
        {role: DIALECT.as_text(f"{ROW}.falcc__{role}") for role in copies},
        f"{ROW}.falcc__by",
    )
    is_date, is_number = (DIALECT.has_kind(by, kind) for kind in ("date", "number"))
    month = month_sql(f"TRY_CAST({by} AS TIMESTAMP)", DIALECT)
    return Population(
        DIALECT,
        RandomOrder(Engine.row_number, seeded_fraction),
        f"(SELECT *, {items} FROM (SELECT *, NULL AS falcc__none FROM query_table(falcc_source)))",
        decision=texts["decision"],
        is_decided="decision IS NOT NULL",
        segments=Segments(
            f"CASE WHEN \"by\" IS NULL THEN NULL WHEN {is_date} THEN 'date'"
            f" WHEN {is_number} THEN 'number' ELSE 'text' END",
            f"CASE WHEN {is_date} THEN {month} ELSE {texts['by']} END",
        ),
        person=person_sql(texts["person"], texts[KEY], DIALECT),
        log=Log(model, version, texts),
    )


def _counts(population: Population, model: Model) -> str:
    where = well_typed(list(dict.fromkeys([*model.columns, *population.attributes])))
    counts = counts_sql(population, [model], Measures(), model.label, where)
    return (
        f"FROM ({counts}) WHERE CASE WHEN complaint IS NULL THEN TRUE ELSE error(complaint) END"
        f" AND (SELECT COUNT(refusal) FROM ({_repeats(population, model)}) AS found (refusal)) = 0"
    )


def _repeats(population: Population, model: Model) -> str:
    copies = {c.name: f"falcc__sensitive_{n}" for n, c in enumerate(model.groups.columns)}
    bands = Inputs(DIALECT, lambda name: f"TRY_CAST({copies[name]} AS DOUBLE)")
    groups = [
        bands.category(c) if c.edges else DIALECT.fold(DIALECT.as_text(copies[c.name]), SPACES)
        for c in model.groups.columns
    ]
    roles = ["by", "decision", *["outcome", "weight"] * bool(population.weight)]
    taken = [f"lower(COALESCE(\"{role}\"::VARCHAR, ''))" for role in roles]
    taken += [DIALECT.text(name.lower()) for name in copies]
    return fill(
        "duckdb/repeats.sql",
        table=population.table,
        person=str(population.person),
        value=str(person_sql("falcc__value", None, DIALECT)),
        taken=", ".join(taken),
        group=", ".join(groups) or "NULL",
        is_named=_names_identifier("MIN(falcc__column)"),
        most=str(SAMPLED_ROWS),
        fewest=str(MIN_ROWS),
        most_mixed=str(people.MOST_MIXED),
        agreement=str(people.AGREEMENT),
        by_chance=str(people.BY_CHANCE),
    )


def _names_identifier(name: str) -> str:
    """This is the twin of `names_identifier`."""
    for pattern in ("([a-z])([A-Z])", "([A-Z])([A-Z][a-z])"):
        name = rf"regexp_replace({name}, '{pattern}', '\1 \2', 'g')"
    words = rf"NULLIF(trim(lower(regexp_replace({name}, '\PL+', ' ', 'g'))), '')"
    return f"regexp_matches({words}, {DIALECT.text(IDENTIFIER.pattern)})"


def _favorable_sql(model: Model) -> str:
    """This is the twin of `favorable_index`."""
    given = "CAST(favorable AS VARCHAR)"
    found, complaint = class_sql(model.label, given, "the favourable value", DIALECT)
    index = f"CASE WHEN {complaint} IS NULL THEN {found} ELSE error({complaint}) END"
    if model.favorable is None:
        return index
    refusal = f"error({DIALECT.text(other_favorable(model))})"
    return f"CASE WHEN {index} <> {model.favorable} THEN {refusal} ELSE {model.favorable} END"
