"""From counts of people in bins to drift, in DuckDB's SQL. Python runs this text in memory."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from falcc_db.compiler.counts import bin_sql
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.placement import by_group
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.baseline import Baseline, Distribution, just_below
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column
from falcc_db.statistics.rates import SEGMENT_ORDER
from falcc_exporters.dialect import Dialect
from falcc_sql import fill

MOVED, MOVED_FAR = 0.1, 0.25
"""These are the customary marks of the population stability index."""
PEOPLE_PER_BIN = 30
"""With this many people in each bin, chance alone adds about 0.03 to the index."""
SMALLEST_SHARE = 1e-4
DRIFT = [
    "kind",
    "subject",
    "stability_index",
    "verdict",
    "most_moved",
    "in_training",
    "now",
    "segment",
]
SHARES = ["kind", "subject", "bin", "people", "in_training", "now", "segment"]


@dataclass(frozen=True)
class Histogram:
    """One thing that may drift, with the name of each bin and its share in training."""

    kind: str
    subject: str
    bins: Sequence[str]
    shares: Sequence[float]
    sql: str = ""
    """This gives the number of a row's bin, unless the audit's own counts hold it already."""
    slack: float = 0.0
    """As in a Distribution."""


def column_histograms(
    model: Model, baseline: Baseline, at_hand: Collection[Column], inputs: Inputs
) -> list[Histogram]:
    """The histograms of the groups and of each column, as far as the table has their columns."""
    groups = model.groups
    histograms = [
        _of_column(column, distribution, inputs)
        for column, distribution in zip(
            model.features + groups.columns, baseline.columns, strict=True
        )
        if column in at_hand
    ]
    if groups.columns and all(column in at_hand for column in groups.columns):
        number = by_group(groups, range(groups.neutral + 1), inputs, strict=False)
        histograms.insert(0, Histogram("groups", "groups", groups.names, baseline.groups, number))
    return histograms


def _of_column(column: Column, distribution: Distribution, inputs: Inputs) -> Histogram:
    bins, sql = _bin_names(column, distribution), bin_sql(column, distribution, inputs)
    return Histogram("column", column.name, bins, distribution.shares, sql, distribution.slack)


def _bin_names(column: Column, distribution: Distribution) -> list[str]:
    if column.kind == "text" or column.sensitive:
        listed = column.categories[: len(distribution.shares) - 2]
        return [*map(column.show, listed), "(other)", "(missing)"]
    names, edges = [], distribution.edges
    start: list[str] = []
    for number, edge in enumerate(edges):
        shown = [column.show(float(f"{each:.6g}")) for each in edges[number : number + 2]]
        if number + 1 < len(edges) and edge == just_below(edges[number + 1]):
            names.append(", ".join([*start, f"under {shown[1]}"]))
        elif number and edges[number - 1] == just_below(edge):
            names.append(shown[0])
        else:
            names.append(", ".join([*start, f"up to {shown[0]}"]))
        start = [f"over {shown[0]}"]
    return [*names, *(start or ["(any value)"]), "(missing)"]


def drift_sql(
    dialect: Dialect,
    model: Model,
    baseline: Baseline,
    of_columns: Sequence[Histogram],
    counts: str,
    histograms: str,
    is_trained: bool,
) -> str:
    """`counts` is the query that `tallies_sql` takes, and `histograms` is a `histograms_sql`.

    Unless the model `is_trained`, each segment is compared with the whole table.
    """
    every = [
        Histogram("abstentions", "abstentions", ["no decision", "decided"], [0.0, 1.0]),
        Histogram("decisions", "decisions", model.label.values, baseline.decisions),
        Histogram("regions", "regions", describe_regions(model), baseline.regions),
        *of_columns,
    ]
    bins = (
        (item, each.kind, each.subject, number, name, float(share), sign * each.slack)
        for item, each in enumerate(every)
        for number, (name, share) in enumerate(zip(each.bins, each.shares, strict=True))
        for sign in [{0: 1, 1: -1}.get(number, 0)]
    )
    training_rows = sum(model.regions.people)
    return fill(
        "drift.sql",
        counts=counts,
        is_trained=dialect.literal(is_trained),
        segment_order=SEGMENT_ORDER,
        histograms=histograms,
        bins=", ".join(f"({dialect.literals(row)})" for row in bins),
        smallest_share=dialect.double(SMALLEST_SHARE),
        hidden_share=dialect.double(MIN_PEOPLE / 2 / training_rows),
        training_rows=str(training_rows),
        people_per_bin=str(PEOPLE_PER_BIN),
        moved=dialect.double(MOVED),
        moved_far=dialect.double(MOVED_FAR),
    )
