"""An audit's verdict in sentences, which the terminal and the report both show."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.privacy import WITHHELD
from falcc_db.auditing.reporting.text_tables import full_name, ratio
from falcc_db.engines.duckdb.statistics import UNKNOWN
from falcc_db.limits import MIN_PEOPLE

MOST_LISTED = 5
MEANINGS = {
    "pass": "Every group that is large enough to measure has an impact ratio of at least "
    "{threshold} overall, and none is shown to fall below that in any part of the table.",
    "fail": "At least one group has an impact ratio below {threshold}, by more than chance "
    "explains.",
    "too little data": f"A comparison needs two groups with {MIN_PEOPLE} decisions each, and a "
    "favourable decision among them. This is not a pass.",
}


def findings(found: Measurements) -> list[str]:
    """The most important sentence comes first."""
    if found.favorable is None:
        first, second = found.label.values
        opening = (
            f"Which value of {found.label.name!r} is good for the person, {first!r} or {second!r}? "
            "Say so with favorable=VALUE or --favorable VALUE."
        )
    elif found.verdict == "inconclusive":
        opening = _why_inconclusive(found.overall, found.threshold)
    else:
        opening = MEANINGS[found.verdict].format(threshold=f"{found.threshold:g}")
    return [
        opening,
        *_failures(found.failures, found.by),
        *_doubts(found.overall, found.regions),
        *_small_references(found.overall),
        *_left_out(found.overall),
        *_moves(found),
        *found.notes,
    ]


def _why_inconclusive(overall: pd.DataFrame, threshold: float) -> str:
    unsure = overall[overall.verdict == "inconclusive"].sort_values("impact_ratio", kind="stable")
    below, undecided = (
        unsure[unsure.impact_ratio < threshold],
        unsure[unsure.ratio_low >= threshold],
    )
    if len(below):
        return (
            f"The observed impact ratio is below {threshold:g} for {_listed(_named(below))}, but "
            "the groups are too small to confirm that this is more than chance."
        )
    if len(undecided):
        return (
            f"Among those with a decision, no impact ratio is below {threshold:g}. But so many "
            f"people of {_listed(_named(undecided))} have no decision that they cannot pass."
        )
    if (overall.verdict == WITHHELD).any():
        return (
            f"Some impact ratios are withheld, and may be below {threshold:g}. None that is shown "
            "is, but the groups are too small to confirm that every one of them reaches it."
        )
    return (
        f"No observed impact ratio is below {threshold:g}, but the groups are too small to confirm "
        "that every one of them reaches it."
    )


def _named(rows: pd.DataFrame) -> list[str]:
    names = (
        full_name(row.attribute, row.group_name)
        + ("" if pd.isna(row.impact_ratio) else f" ({ratio(row.impact_ratio)})")
        for row in rows.itertuples()
    )
    return list(dict.fromkeys(names))


def _where(row: Any, by: str | None) -> str:
    places = [] if pd.isna(row.segment) else [f"{by} {row.segment}"]
    places += [] if pd.isna(row.region) else [f"region {row.region} ({row.description})"]
    return f"In {', '.join(places)}" if places else "Overall"


def _failures(rows: pd.DataFrame, by: str | None) -> list[str]:
    # A failure of a whole segment, or in the whole table, says more than a sharper one in a part.
    parts = rows.region.notna().astype(int) + rows.segment.notna()
    rows = rows.loc[parts.sort_values(kind="stable").index]
    sentences = [
        f"{_where(row, by)}, {full_name(row.attribute, row.group_name)} "
        + (
            "fails. Its figures are withheld, since they could tell on a few people."
            if pd.isna(row.impact_ratio)
            else f"has {ratio(row.impact_ratio)} times the favourable rate of "
            f"{row.reference_group}{_limits(row)}."
        )
        for row in rows.head(MOST_LISTED).itertuples()
    ]
    more = len(rows) - MOST_LISTED
    return [*sentences, f"Further comparisons that fail: {more:,}."] if more > 0 else sentences


def _limits(row: Any) -> str:
    limits = f" (between {ratio(row.ratio_low)} and {ratio(row.ratio_high)})"
    return "" if pd.isna(row.ratio_low) else limits


def _doubts(overall: pd.DataFrame, regions: pd.DataFrame) -> list[str]:
    sentences = []
    for verdict in ("inconclusive", "too little data"):
        rows = overall[overall.verdict == verdict].sort_values("impact_ratio", kind="stable")
        if names := _named(rows):
            sentences.append(f"{verdict.capitalize()} overall: {_listed(names)}.")
    if names := _named(overall[(overall.verdict == WITHHELD) & overall.rate.isna()]):
        sentences.append(
            f"Withheld, since subtraction would then tell on fewer than {MIN_PEOPLE} people: "
            f"{_listed(names)}."
        )
    if open_ := regions.verdict.isin(["inconclusive", "too little data"]).sum():
        sentences.append(
            f"Within regions, {open_:,} of {regions.verdict.notna().sum():,} comparisons have too "
            "few people to pass or fail."
        )
    return sentences


def _small_references(overall: pd.DataFrame) -> list[str]:
    """A small group with a high rate leaves even the large groups unsure."""
    largest = overall[overall.verdict == "inconclusive"].groupby("attribute").people.max()
    references = overall[overall.group_name == overall.reference_group]
    return [
        f"The reference, {full_name(row.attribute, row.group_name)}, has only {row.people:,} "
        "people. Naming a larger group as the reference gives surer ratios."
        for row in references.itertuples()
        if 10 * row.people < largest.get(row.attribute, 0)
    ]


def _left_out(overall: pd.DataFrame) -> list[str]:
    unknown = overall[overall.verdict.isna() & (overall.group_name == UNKNOWN)]
    counts = {
        "Rows with no decision, left out of the ratios": overall.no_decision.iloc[0],
        "Rows whose group is unknown, left out of the ratios": max(unknown.people, default=0),
    }
    return [f"{what}: {count:,}." for what, count in counts.items() if count]


def _moves(found: Measurements) -> list[str]:
    moved = found.drift[found.drift.verdict.isin(["moved", "moved far"])]
    moved = moved.sort_values("stability_index", ascending=False).drop_duplicates("subject")
    names = [
        row.subject + ("" if pd.isna(row.segment) else f", most in {found.by} {row.segment}")
        for row in moved.itertuples()
    ]
    opening = "Changed since training" if found.record else "Unlike in the whole table"
    return [f"{opening}: {_listed(names)}."] if names else []


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_LISTED
    return "; ".join(names[:MOST_LISTED]) + (f"; and {more:,} more" if more > 0 else "")
