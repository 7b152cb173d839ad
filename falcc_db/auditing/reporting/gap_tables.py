"""The tables of text on the gaps between groups: their size, their drivers and their pockets."""

from collections.abc import Iterable

import pandas as pd

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.reporting.text_tables import (
    BLANK,
    formatted,
    full_name,
    percent,
    points,
    ratio,
    with_limits,
)

MOST_DRIVERS = 3


def gaps_table(gaps: pd.DataFrame) -> pd.DataFrame:
    gaps = gaps[(gaps.group_name != gaps.reference_group) & gaps.gap.notna()]
    table = {
        "group": list(map(full_name, gaps.attribute, gaps.group_name)),
        "reference": gaps.reference_group,
        "gap in points": gaps.gap.map(points),
        "bad decision, times as often": gaps.adverse_ratio.map(ratio),
        "p": gaps.p_value.map(lambda p: "< 0.001" if p < 0.001 else f"{p:.2g}"),
        "people short": formatted(gaps.shortfall, "z,.0f"),
        "impact": gaps.impact,
    }
    if gaps.treatment.notna().any():
        limits = gaps.adjusted_gap, gaps.adjusted_low, gaps.adjusted_high
        table["gap among like people"] = with_limits(points, *limits)
        table["treatment"] = gaps.treatment.fillna("")
    return pd.DataFrame(table)


def beside_largest_table(beside: pd.DataFrame) -> pd.DataFrame:
    rows = beside[~beside.is_score & beside.adjusted_gap.notna()]
    limits = rows.adjusted_gap, rows.adjusted_low, rows.adjusted_high
    return pd.DataFrame(
        {
            "group": list(map(full_name, rows.attribute, rows.group_name)),
            "largest group": rows.reference_group,
            "gap among like people": with_limits(points, *limits),
            "treatment": rows.treatment,
        }
    )


def drivers_table(drivers: pd.DataFrame, attributes: Iterable[str]) -> pd.DataFrame:
    """For each group but those of a crossing, the largest parts and the most revealing control."""
    drivers = drivers[drivers.attribute.isin(list(attributes))]
    groups = drivers.groupby(["attribute", "group_name"], sort=False)
    is_revealing = groups.reveals.rank(method="first", ascending=False) == 1
    drivers = drivers[(groups.cumcount() < MOST_DRIVERS) | is_revealing]
    return pd.DataFrame(
        {
            "group": list(map(full_name, drivers.attribute, drivers.group_name)),
            "control": drivers.column,
            "part of the gap in points": drivers.gap.map(points),
            "reveals the group": formatted(drivers.reveals, ".2f"),
        }
    )


def pockets_table(pockets: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "where": pockets.condition,
            "group": list(map(full_name, pockets.attribute, pockets.group_name)),
            "people": pockets.people.map("{:,}".format),
            "rate": pockets.rate.map(percent),
            "compared with": pockets.reference_group,
            "their rate among like people": pockets.expected_rate.map(percent),
        }
    )


def bias_table(found: Measurements) -> pd.DataFrame:
    """Only a model has regions, and consistency means nothing without them."""
    bias = found.bias
    is_local_only = bias.metric == "consistency"
    table = pd.DataFrame(
        {
            "attribute": bias.attribute,
            "metric": bias.metric.str.replace("_", " "),
            "overall": bias.global_bias.map(percent).mask(is_local_only, BLANK),
        }
    )
    if found.regions.empty:
        return table[~is_local_only]
    return table.assign(**{"within regions": bias.local_bias.map(percent)})
