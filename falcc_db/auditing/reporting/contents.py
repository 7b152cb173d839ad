"""An audit's tables in their order, among them those on the gaps and on the model."""

from collections.abc import Iterable, Iterator

import pandas as pd

from falcc_db.auditing.disclosure import GROUP
from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.reporting import text_tables as text
from falcc_db.auditing.reporting.group_tables import of_groups, of_parts
from falcc_db.auditing.reporting.performance_findings import of_performance
from falcc_db.auditing.reporting.text_tables import BLANK, Table, formatted, percent, points, ratio
from falcc_db.statistics.drift import MOVED, MOVED_FAR

MOST_DRIVERS = 3


def tables(shown: Measurements) -> list[Table]:
    parts = of_groups, _of_gaps, of_performance, of_parts, _of_the_rest
    return [table for part in parts for table in part(shown) if not table.rows.empty]


def _of_gaps(found: Measurements) -> Iterator[Table]:
    rows = found.gaps[
        (found.gaps.group_name != found.gaps.reference_group) & found.gaps.gap.notna()
    ]
    yield Table(
        "gaps",
        "Gaps to the reference",
        {
            "group": _names(rows),
            "reference": rows.reference_group,
            "gap in points": rows.gap.map(points),
            "bad decision, times as often": rows.adverse_ratio.map(ratio),
            "p": rows.p_value.map(lambda p: "< 0.001" if p < 0.001 else f"{p:.2g}"),
            "people short": formatted(rows.shortfall, "z,.0f"),
            "impact": rows.impact,
            **_among_like(rows),
        },
        "A gap is the group's rate less the reference's, and p is from Fisher's exact test of that "
        "pair alone. The people short would have been favoured at the reference's rate.",
    )
    rows = found.beside_largest[~found.beside_largest.is_score].dropna(subset="adjusted_gap")
    yield Table(
        "largest",
        "Gaps to the largest group",
        {"group": _names(rows), "largest group": rows.reference_group, **_among_like(rows)},
        "The reference is far smaller than the largest group, so like people are also compared "
        "with that. A group's treatment fails if either comparison does.",
    )
    rows = found.drivers[found.drivers.attribute.isin(found.attributes)]
    groups = rows.groupby(GROUP, sort=False)
    is_revealing = groups.reveals.rank(method="first", ascending=False) == 1
    rows = rows[(groups.cumcount() < MOST_DRIVERS) | is_revealing]
    yield Table(
        "drivers",
        "What accounts for the gaps",
        {
            "group": _names(rows),
            "control": rows.column,
            "part of the gap in points": rows.gap.map(points),
            "reveals the group": formatted(rows.reveals, ".2f"),
        },
        "These are the controls with the largest parts of each gap, and the one that best tells "
        "the group from the reference, on a scale from 0 (not at all) to 1 (perfectly).",
    )
    yield Table(
        "pockets",
        "Pockets in which like people are treated differently",
        {
            "where": found.pockets.condition,
            "group": _names(found.pockets),
            "people": formatted(found.pockets.people, ","),
            "rate": found.pockets.rate.map(percent),
            "compared with": found.pockets.reference_group,
            "their rate among like people": found.pockets.expected_rate.map(percent),
        },
        "A pocket is beyond chance even allowing for the search, but the search overstates its gap "
        "a little. It counts whichever group it favours.",
    )


def _names(rows: pd.DataFrame) -> list[str]:
    return list(map(text.full_name, rows.attribute, rows.group_name))


def _among_like(rows: pd.DataFrame) -> dict[str, Iterable[str]]:
    gaps = text.with_limits(points, rows.adjusted_gap, rows.adjusted_low, rows.adjusted_high)
    columns = {"gap among like people": gaps, "treatment": rows.treatment.fillna("")}
    return columns if rows.treatment.count() else {}


def _of_the_rest(found: Measurements) -> Iterator[Table]:
    rows = found.drift[found.drift.segment.isna()]
    yield Table(
        "drift",
        "Drift since training",
        {
            "what": rows.subject.mask(rows.kind == "column", "column " + rows.subject),
            "stability index": rows.stability_index.map(ratio),
            "moved most": rows.most_moved.fillna(BLANK),
            "in training": rows.in_training.where(rows.stability_index.notna()).map(percent),
            "now": rows.now.where(rows.stability_index.notna()).map(percent),
            "verdict": rows.verdict,
        },
        f"An index from {MOVED} counts as moved, and from {MOVED_FAR} as moved far. The decisions "
        "are compared with those that the model made on its training rows.",
    )
    # Only a model has regions, and consistency means nothing without them.
    rows, has_regions = found.bias, not found.regions.empty
    rows = rows[(rows.metric != "consistency") | has_regions]
    yield Table(
        "bias",
        "Bias, as the FALCC paper measures it",
        {
            "attribute": rows.attribute,
            "metric": rows.metric.str.replace("_", " "),
            "overall": rows.global_bias.mask(rows.metric == "consistency").map(percent),
            **({"within regions": rows.local_bias.map(percent)} if has_regions else {}),
        },
        "Bias is the mean distance of the groups' rates from everyone's, and 0 is even."
        + " Consistency is the mean distance of a decision from its region's average one."
        * has_regions,
    )
