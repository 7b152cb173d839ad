"""An audit's verdict in sentences, which the terminal and the report both show."""

from collections.abc import Sequence

import pandas as pd

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.text_tables import ratio
from falcc_db.engines.duckdb.statistics import UNKNOWN
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.reasons import ask_favorable

MOST_LISTED = 5
MEANINGS = {
    "pass": "Every group that is large enough to measure has an impact ratio of at least "
    "{threshold} overall, and no region is shown to fall below that.",
    "fail": "At least one group has an impact ratio below {threshold}, by more than chance "
    "explains.",
    "inconclusive": "No impact ratio is shown to be below {threshold}, but too few of these rows "
    "have a decision to show that every group reaches it.",
    "too little data": f"A comparison needs two groups with {MIN_PEOPLE} decisions each, and a "
    "favourable decision among them. This is not a pass.",
}


def findings(found: Measurements) -> list[str]:
    """The most important sentence comes first."""
    if found.favorable is None:
        opening = ask_favorable(found.record.model, "favorable=VALUE or --favorable VALUE")
    else:
        opening = MEANINGS[found.verdict].format(threshold=f"{found.threshold:g}")
    return [
        opening,
        *_failures(found.failures),
        *_doubts(found.overall, found.regions),
        *_left_out(found.overall),
        *_moves(found.drift),
    ]


def _failures(rows: pd.DataFrame) -> list[str]:
    sentences = [
        f"{'Overall' if pd.isna(row.region) else f'In region {row.region} ({row.description})'}, "
        f"{row.attribute} {row.group_name} has {ratio(row.impact_ratio)} times the favourable "
        f"rate of {row.reference_group} (between {ratio(row.ratio_low)} and "
        f"{ratio(row.ratio_high)})."
        for row in rows.head(MOST_LISTED).itertuples()
    ]
    more = len(rows) - MOST_LISTED
    return [*sentences, f"Further comparisons that fail: {more:,}."] if more > 0 else sentences


def _doubts(overall: pd.DataFrame, regions: pd.DataFrame) -> list[str]:
    sentences = []
    for verdict in ("inconclusive", "too little data"):
        rows = overall[overall.verdict == verdict].sort_values("impact_ratio", kind="stable")
        names = [
            row.group_name + ("" if pd.isna(row.impact_ratio) else f" ({ratio(row.impact_ratio)})")
            for row in rows.itertuples()
        ]
        if names:
            sentences.append(f"{verdict.capitalize()} overall: {_listed(names)}.")
    if open_ := regions.verdict.isin(["inconclusive", "too little data"]).sum():
        sentences.append(
            f"Within regions, {open_:,} of {regions.verdict.notna().sum():,} comparisons have too "
            "few people to pass or fail."
        )
    return sentences


def _left_out(overall: pd.DataFrame) -> list[str]:
    unknown = overall[overall.verdict.isna() & (overall.group_name == UNKNOWN)]
    counts = {
        "Rows with no decision": overall.no_decision.iloc[0],
        "Rows whose group is unknown": max(unknown.people, default=0),
    }
    return [f"{what}, left out of the ratios: {n:,}." for what, n in counts.items() if n]


def _moves(drift: pd.DataFrame) -> list[str]:
    moved = drift[drift.verdict.isin(["moved", "moved far"])]
    names = moved.sort_values("stability_index", ascending=False).subject.tolist()
    return [f"Changed since training: {_listed(names)}."] if names else []


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_LISTED
    return "; ".join(names[:MOST_LISTED]) + (f"; and {more:,} more" if more > 0 else "")
