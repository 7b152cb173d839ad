"""From counts of people in bins to drift, in DuckDB's SQL. Python runs this text in memory."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from falcc_db.compiler.counts import bin_sql
from falcc_db.compiler.dialect import Dialect
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.placement import by_group
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.baseline import Baseline, Distribution, just_below
from falcc_db.model.descriptions import describe_regions
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column
from falcc_db.statistics.rates import SEGMENT_ORDER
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


def trained_histograms(
    model: Model, baseline: Baseline, at_hand: Collection[Column], inputs: Inputs
) -> list[Histogram]:
    """The groups and the columns count as far as the table has them `at_hand`."""
    groups = model.groups
    found = [
        Histogram("decisions", "decisions", model.label.values, baseline.decisions),
        Histogram("regions", "regions", describe_regions(model), baseline.regions),
    ]
    if groups.columns and all(column in at_hand for column in groups.columns):
        number = by_group(groups, range(groups.neutral + 1), inputs, strict=False)
        found.append(Histogram("groups", "groups", groups.names, baseline.groups, number))
    pairs = zip(model.features + groups.columns, baseline.columns, strict=True)
    return found + [of_column(column, each, inputs) for column, each in pairs if column in at_hand]


def drift_sql(
    dialect: Dialect, every: Sequence[Histogram], rows: int, counts: str, binned: str
) -> str:
    """The shares are those of `rows` people, and `counts` is what `statistics_sql` takes.

    It holds the decisions and any regions, and `binned` counts the others by their `sql`. Only
    training gives regions. Without them, each segment is compared with the whole table.
    """
    abstentions = Histogram("abstentions", "abstentions", ["no decision", "decided"], [0, 1])
    counted = [abstentions, *(each for each in every if not each.sql)]
    items = [*enumerate(counted), *enumerate((each for each in every if each.sql), 3)]
    bins = (
        (item, each.kind, each.subject, number, name, float(share), sign * each.slack)
        for item, each in items
        for number, (name, share) in enumerate(zip(each.bins, each.shares, strict=True))
        for sign in [{0: 1, 1: -1}.get(number, 0)]
    )
    return fill(
        "drift.sql",
        counts=counts,
        is_trained=dialect.literal(any(each.kind == "regions" for each in every)),
        segment_order=SEGMENT_ORDER,
        histograms=binned,
        bins=", ".join(f"({dialect.literals(row)})" for row in bins),
        smallest_share=dialect.double(SMALLEST_SHARE),
        hidden_share=dialect.double(MIN_PEOPLE / 2 / rows),
        training_rows=str(rows),
        people_per_bin=str(PEOPLE_PER_BIN),
        moved=dialect.double(MOVED),
        moved_far=dialect.double(MOVED_FAR),
    )


def of_column(column: Column, spread: Distribution, inputs: Inputs) -> Histogram:
    bins, sql = _bin_names(column, spread), bin_sql(column, spread, inputs)
    return Histogram("column", column.name, bins, spread.shares, sql, spread.slack)


def _bin_names(column: Column, spread: Distribution) -> list[str]:
    if column.kind == "text" or column.sensitive:
        listed = column.categories[: len(spread.shares) - 2]
        return [*map(column.show, listed), "(other)", "(missing)"]
    names, edges = [], spread.edges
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
