"""Audit a table: count in its database, then work out the figures from the counts."""

from collections.abc import Sequence
from typing import Any

from falcc_db.auditing.counting import Source, chosen_version, classes_of, in_memory
from falcc_db.auditing.drift import Drift
from falcc_db.auditing.measurements import overall_verdict
from falcc_db.auditing.privacy import publishable, shown_drift, shown_rates
from falcc_db.auditing.result import Audit
from falcc_db.compiler.tables import DEFAULT_NAME, Names
from falcc_db.database.registry import Registry
from falcc_db.engines.duckdb.drift import DRIFT, SHARES
from falcc_db.engines.duckdb.statistics import (
    CONFIDENCE,
    DIALECT,
    FOUR_FIFTHS,
    OUT_OF_RANGE,
    Settings,
    statistics_sql,
)
from falcc_db.engines.lookup import engine_for
from falcc_db.errors import OptionError
from falcc_db.model.reasons import favorable_index


def audit(
    conn: Any,
    table: str,
    *,
    outcome: str | None = None,
    decision: str | None = None,
    sensitive: Sequence[str] | str | None = None,
    favorable: object = None,
    threshold: float = FOUR_FIFTHS,
    confidence: float = CONFIDENCE,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
    version: int | None = None,
) -> Audit:
    """Measure how the model treats the groups of a table or view, overall and in each region.

    Args:
        outcome: A column of true outcomes, which adds accuracy, error rates and their biases.
        decision: A column of decisions to audit instead of the model's.
        sensitive: The columns to group by, if not the model's own sensitive ones.
        favorable: The label value that is good for the person, if training was not told.
        threshold: The lowest acceptable impact ratio.
        confidence: Of the intervals, and of all the verdicts together.
        schema: In PostgreSQL and Spark, where the model is, if not in the current schema.
        version: A stored version, deployed or not. By default the serving one.
    """
    if not (0 < threshold <= 1 and 0 < confidence < 1):
        raise OptionError(OUT_OF_RANGE)
    registry = Registry(engine_for(conn, schema), Names(name))
    version = chosen_version(registry, version)
    record, source = registry.load(version), Source(registry.engine, table)
    model = record.model
    good = favorable_index(model, favorable)
    attributes = source.attributes(model, sensitive)
    counts = source.count([model], attributes, {"given": decision, "truth": outcome})
    counts["turned_out"] = classes_of(counts.truth, model.label, "an outcome")
    counts["decided_as"] = (
        counts.decision_0
        if decision is None
        else classes_of(counts.given, model.label, "a decision")
    )
    settings = Settings(
        favorable=DIALECT.literal(good),
        threshold=DIALECT.double(threshold),
        confidence=DIALECT.double(confidence),
        has_outcomes=DIALECT.literal(outcome is not None),
    )
    statistics = statistics_sql(model, attributes, "FROM counts", settings, version)
    drift = Drift(source, model, attributes)
    rates, bins = in_memory(statistics, counts=counts), drift.measure(counts)
    public = publishable(counts, [f"value_{n}" for n in range(len(attributes))])
    public_rates, public_bins = rates, bins
    if not public.equals(counts):
        public_rates, public_bins = in_memory(statistics, counts=public), drift.measure(public)
    return Audit(
        rates=rates,
        verdict=overall_verdict(rates),
        drift=bins.loc[bins.is_main, DRIFT].reset_index(drop=True),
        shares=bins[SHARES],
        public={
            "rates": shown_rates(rates, public_rates),
            "drift": shown_drift(public_bins[public_bins.is_main]),
        },
        table=table,
        name=name,
        version=version,
        record=record,
        outcome=outcome,
        decision=decision,
        favorable=None if good is None else model.label.values[good],
        threshold=threshold,
        confidence=confidence,
    )
