"""How far a table's people have moved from those of training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from falcc_db.auditing.counting import Source
from falcc_db.compiler.counts import bin_sql, histograms_sql
from falcc_db.compiler.judging import source_inputs
from falcc_db.compiler.placement import by_group
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.baseline import Baseline, Distribution
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.model import Model
from falcc_db.model.record import Record
from falcc_db.schema.columns import Column
from falcc_exporters.arrays import Floats

MOVED, MOVED_FAR = 0.1, 0.25
"""The customary marks of the population stability index."""
PEOPLE_PER_BIN = 30
"""With this many, chance alone adds about 0.03 to the index."""
SMALLEST_SHARE = 1e-4
COLUMNS_PER_SCAN = 30
"""Spark numbers a query's grouping sets by the bits of one integer."""
DRIFT = ["kind", "subject", "stability_index", "verdict", "most_moved", "in_training", "now"]
SHARES = ["kind", "subject", "bin", "people", "in_training", "now"]


@dataclass(frozen=True)
class _Histogram:
    kind: str
    subject: str
    bins: Sequence[str]
    trained: Sequence[float]
    people: Floats

    @property
    def now(self) -> Floats:
        return self.people / (self.people.sum() or np.nan)

    def summary(self, training_rows: int) -> tuple[object, ...]:
        trained, now = np.array(self.trained), self.now
        # A share stored as 0 may have been nine people's. Only abstentions were truly none.
        hidden = 0 if self.kind == "abstentions" else MIN_PEOPLE / 2 / training_rows
        before, after = (np.maximum(each, max(hidden, SMALLEST_SHARE)) for each in (trained, now))
        parts = (after - before) * np.log(after / before)
        index = float(parts.sum())
        if min(self.people.sum(), training_rows) < PEOPLE_PER_BIN * (
            np.count_nonzero(trained) or 1
        ):
            return self.kind, self.subject, np.nan, "too little data", None, np.nan, np.nan
        verdict = "stable" if index < MOVED else "moved" if index < MOVED_FAR else "moved far"
        most = int(parts.argmax())
        return self.kind, self.subject, index, verdict, self.bins[most], trained[most], now[most]

    def rows(self) -> Iterator[tuple[object, ...]]:
        for row in zip(self.bins, self.people.astype(int), self.trained, self.now, strict=True):
            yield self.kind, self.subject, *row


def measure_drift(
    source: Source, record: Record, attributes: Sequence[Column], counts: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each thing that may drift, and a row for each of its bins."""
    model, histograms = record.model, []
    if model.baseline is not None:
        histograms += _of_decisions(model, model.baseline, counts)
        histograms += _of_columns(source, model, model.baseline, {*model.columns, *attributes})
    return (
        pd.DataFrame([each.summary(record.summary.rows) for each in histograms], columns=DRIFT),
        pd.DataFrame([row for each in histograms for row in each.rows()], columns=SHARES),
    )


def _people(counts: pd.DataFrame, column: str, size: int) -> Floats:
    known = counts[counts[column].notna()]
    return np.bincount(known[column].astype(int), known.people.astype(float), size).astype(float)


def _of_decisions(model: Model, baseline: Baseline, counts: pd.DataFrame) -> list[_Histogram]:
    decided = _people(counts, "decision_0", 2)
    abstained = np.array([counts.people.sum() - decided.sum(), decided.sum()])
    placed = _people(counts, "region", len(model.regions))
    return [
        _Histogram("abstentions", "abstentions", ["no decision", "decided"], [0, 1], abstained),
        _Histogram("decisions", "decisions", model.label.values, baseline.decisions, decided),
        _Histogram("regions", "regions", describe_regions(model), baseline.regions, placed),
    ]


def _of_columns(
    source: Source, model: Model, baseline: Baseline, at_hand: set[Column]
) -> Iterator[_Histogram]:
    inputs, groups = source_inputs(source.engine.dialect), model.groups
    wanted = [
        (bin_sql(column, each, inputs), "column", column.name, _bins(column, each), each.shares)
        for column, each in zip(model.features + groups.columns, baseline.columns, strict=True)
        if column in at_hand
    ]
    if at_hand.issuperset(groups.columns):
        number = by_group(groups, range(groups.neutral + 1), inputs, strict=False)
        wanted.insert(0, (number, "groups", "groups", groups.names, baseline.groups))
    for start in range(0, len(wanted), COLUMNS_PER_SCAN):
        chunk = {f"falcc__{n}": w for n, w in enumerate(wanted[start : start + COLUMNS_PER_SCAN])}
        binned = {name: each[0] for name, each in chunk.items()}
        sql = histograms_sql(binned, source.sql, inputs.dialect)
        counts = source.engine.frame(sql)
        for name, (_, kind, subject, bins, shares) in chunk.items():
            yield _Histogram(kind, subject, bins, shares, _people(counts, name, len(bins)))


def _bins(column: Column, distribution: Distribution) -> list[str]:
    if column.kind == "text" or column.sensitive:
        listed = column.categories[: len(distribution.shares) - 2]
        return [*map(column.show, listed), "(other)", "(missing)"]
    if not distribution.edges:
        return ["(any value)", "(missing)"]
    edges = [column.show(float(f"{edge:.6g}")) for edge in distribution.edges]
    between = (f"over {low}, up to {high}" for low, high in pairwise(edges))
    return [f"up to {edges[0]}", *between, f"over {edges[-1]}", "(missing)"]
