"""An audit's figures as tables of text, which the terminal and the report both show."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from falcc_db.auditing.privacy import SMALL
from falcc_db.engines.duckdb.statistics import EVERYONE, UNKNOWN
from falcc_db.model.summary import Summary

BLANK = "–"


def percent(share: float | None) -> str:
    return BLANK if pd.isna(share) else f"{share:.1%}"


def ratio(value: float) -> str:
    """Rounded down, so that 0.797 does not read as reaching 0.8."""
    if value == np.inf:
        return "∞"
    return BLANK if pd.isna(value) else f"{np.floor(np.round(100 * value, 9)) / 100:.2f}"


def _listed_groups(rows: pd.DataFrame) -> pd.DataFrame:
    """An attribute's small groups share one row, and an unknown group with nobody has none."""
    is_small = rows.group_name == SMALL
    pooled = rows[["people", "left_out"]].groupby([rows.attribute, is_small]).transform("sum")
    rows = rows.assign(**{name: rows[name].mask(is_small, pooled[name]) for name in pooled})
    is_repeat = is_small & rows.duplicated(["attribute", "group_name"], keep="last")
    return rows[~is_repeat & ((rows.people > 0) | (rows.group_name != UNKNOWN))]


def rates_table(rows: pd.DataFrame) -> pd.DataFrame:
    rows = _listed_groups(rows)
    counts = {"people": rows.people, "no decision": rows.no_decision, "left out": rows.left_out}
    return pd.DataFrame(
        {
            "attribute": rows.attribute.replace(EVERYONE, ""),
            "group": rows.group_name,
            **{name: each.map("{:,}".format) for name, each in counts.items() if each.any()},
            "rate": _with_limits(percent, rows.rate, rows.rate_low, rows.rate_high),
            **_comparison(rows),
        }
    )


def _comparison(rows: pd.DataFrame) -> dict[str, Iterable[str]]:
    return {
        "impact ratio": _with_limits(ratio, rows.impact_ratio, rows.ratio_low, rows.ratio_high),
        "reference": rows.reference_group.where(rows.impact_ratio.notna()).fillna(BLANK),
        "verdict": rows.verdict.fillna(""),
    }


def _with_limits(show: Callable[[float], str], *columns: Iterable[float]) -> list[str]:
    return [
        BLANK if pd.isna(value) else f"{show(value)} ({show(low)} to {show(high)})"
        for value, low, high in zip(*columns, strict=True)
    ]


def _worst(rows: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    groups = rows[rows.verdict.notna() & (rows.group_name != SMALL)]
    gravity = groups.verdict.map({"fail": 0, "inconclusive": 1, "pass": 2, "too little data": 3})
    in_order = groups.assign(gravity=gravity).sort_values(
        ["gravity", "impact_ratio"], kind="stable"
    )
    return in_order.drop_duplicates(within).sort_index()


def regions_table(regions: pd.DataFrame) -> pd.DataFrame:
    """For each region and attribute, the group that fares worst.

    It gives no numbers of people, with which a ratio would tell how many of them were selected.
    """
    worst = _worst(regions, ["region", "attribute"])
    return pd.DataFrame(
        {
            "region": worst.region.astype(str) + ": " + worst.description,
            "attribute": worst.attribute,
            "group": worst.group_name,
            **_comparison(worst),
        }
    )


def segments_table(segments: pd.DataFrame, by: str) -> pd.DataFrame:
    """For each segment, everyone's rate and the group that fares worst."""
    everyone = segments[segments.attribute == EVERYONE].set_index("segment")
    worst = _worst(segments, ["segment"]).set_index("segment").reindex(everyone.index)
    return pd.DataFrame(
        {
            f"by {by}": everyone.index,
            "people": everyone.people.map("{:,}".format),
            "rate": everyone.rate.map(percent),
            "fares worst": (worst.attribute + " " + worst.group_name).fillna(BLANK),
            **_comparison(worst),
        }
    )


def decisions_table(decisions: pd.DataFrame) -> pd.DataFrame:
    """A row for each group, with a column for its share of each decision."""
    shares = decisions.pivot_table(
        "share", ["attribute", "group_name"], "decision", aggfunc="sum", sort=False
    )
    table = shares.map(percent).add_prefix("given ").rename_axis(["attribute", "group"])
    return table.reset_index().replace({"attribute": {EVERYONE: ""}})


def errors_table(overall: pd.DataFrame) -> pd.DataFrame:
    rows = _listed_groups(overall)
    table = rates_table(rows)[["attribute", "group"]]
    table["with outcome"] = rows.with_outcome.map("{:,}".format)
    for column in ("accuracy", "true_positive_rate", "false_positive_rate"):
        table[column.replace("_", " ")] = rows[column].map(_percent_or_why)
    return table


def bias_table(bias: pd.DataFrame) -> pd.DataFrame:
    is_local_only = bias.metric == "consistency"
    return pd.DataFrame(
        {
            "attribute": bias.attribute,
            "metric": bias.metric.str.replace("_", " "),
            "overall": bias.global_bias.map(_percent_or_why).mask(is_local_only, BLANK),
            "within regions": bias.local_bias.map(_percent_or_why),
        }
    )


def _percent_or_why(share: float) -> str:
    return "too little data" if pd.isna(share) else percent(share)


def drift_table(drift: pd.DataFrame) -> pd.DataFrame:
    drift = drift[drift.segment.isna()]
    is_measured = drift.stability_index.notna()
    return pd.DataFrame(
        {
            "what": drift.subject.mask(drift.kind == "column", "column " + drift.subject),
            "stability index": drift.stability_index.map(ratio),
            "moved most": drift.most_moved.fillna(BLANK),
            "in training": drift.in_training.where(is_measured).map(percent),
            "now": drift.now.where(is_measured).map(percent),
            "verdict": drift.verdict,
        }
    )


def alternatives_table(summary: Summary) -> pd.DataFrame:
    tried = (summary.model, *summary.alternatives, summary.unconstrained, summary.constant)
    return pd.DataFrame(
        {
            "alternative": [f"{number}. {each.name}" for number, each in enumerate(tried, 1)],
            "accuracy": [percent(each.accuracy) for each in tried],
            "global bias": [percent(each.global_bias) for each in tried],
            "local bias": [percent(each.local_bias) for each in tried],
            "impact ratio": [ratio(np.float64(each.impact_ratio)) for each in tried],
        }
    )


def flips_table(flips: pd.DataFrame) -> pd.DataFrame:
    counted = ("people", "gained", "lost", "newly_decided", "newly_undecided")
    return pd.DataFrame(
        {
            "region": flips.region.astype(str) + ": " + flips.description,
            "attribute": flips.attribute.replace(EVERYONE, ""),
            "group": flips.group_name,
            **{name.replace("_", " "): flips[name].map("{:,}".format) for name in counted},
            "old rate": flips.old_rate.map(percent),
            "new rate": flips.new_rate.map(percent),
        }
    )
