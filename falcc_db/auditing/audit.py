"""Audit a table: count in its database, then work out the figures from the counts."""

from collections.abc import Sequence
from typing import Any

import duckdb
import pandas as pd

from falcc_db.auditing.counting import Source, chosen_version
from falcc_db.auditing.drift import measure_drift
from falcc_db.auditing.result import Audit
from falcc_db.compiler.tables import DEFAULT_NAME, Names
from falcc_db.database.registry import Registry
from falcc_db.engines.duckdb.statistics import (
    CONFIDENCE,
    DIALECT,
    FOUR_FIFTHS,
    OUT_OF_RANGE,
    Settings,
    statistics_sql,
)
from falcc_db.engines.lookup import engine_for
from falcc_db.errors import DataError, OptionError
from falcc_db.model.model import Model
from falcc_db.model.reasons import favorable_index
from falcc_db.schema.columns import Column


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
    settings = Settings(
        favorable=DIALECT.literal(None if good is None else model.label.values[good]),
        threshold=DIALECT.double(threshold),
        confidence=DIALECT.double(confidence),
        has_outcomes=DIALECT.literal(outcome is not None),
        has_decisions=DIALECT.literal(decision is not None),
    )
    return Audit(
        _figures(model, attributes, counts, settings, version),
        *measure_drift(source, record, attributes, counts),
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


def _figures(
    model: Model,
    attributes: Sequence[Column],
    counts: pd.DataFrame,
    settings: Settings,
    version: int,
) -> pd.DataFrame:
    # A data frame's column of nothing but gaps has no telling type.
    types = dict.fromkeys(counts, "VARCHAR")
    types |= {"region": "INTEGER", "decision_0": "INTEGER", "people": "BIGINT"}
    typed = ", ".join(f"{column}::{kind} AS {column}" for column, kind in types.items())
    sql = statistics_sql(model, attributes, f"SELECT {typed} FROM counted", settings, version)
    with duckdb.connect() as memory:
        memory.register("counted", counts)
        try:
            return memory.sql(sql).df()
        except duckdb.InvalidInputException as error:
            raise DataError(str(error).removeprefix("Invalid Input Error: ")) from None
