"""Sentences on whether the groups fare differently, overall and in regions and segments."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from falcc_db.auditing.measurements import Measurements, worse_off_unknown
from falcc_db.auditing.privacy import WITHHELD
from falcc_db.auditing.reporting.phrases import first_few, in_points, listed, p_value
from falcc_db.auditing.reporting.text_tables import full_name, percent, ratio
from falcc_db.impact import failing, may_be_reference
from falcc_db.limits import MIN_PEOPLE


def about_gaps(found: Measurements) -> list[str]:
    if found.favorable is None:
        first, second = found.label.values
        return [
            f"Which value of {found.label.name!r} is good for the person, {first!r} or {second!r}? "
            "Say so with favorable=VALUE or --favorable VALUE."
        ]
    overall = found.overall
    failures = in_order(overall[overall.verdict == "fail"], found)
    if len(failures):
        sentences = first_few([_gap(row, overall, "fails") for row in failures.itertuples()])
    else:
        real = overall[overall.beyond_chance.isin([True]) & (overall.gap < 0)]
        largest = real.nsmallest(1, "gap").itertuples()
        sentences = [_without_failure(found)]
        sentences += [_gap(row, overall, "has the largest gap beyond chance") for row in largest]
    return [*sentences, *_unknown(found), *_errors(found)]


def in_order(rows: pd.DataFrame, found: Measurements) -> pd.DataFrame:
    """An attribute's own groups come before those of a crossing, and then the most people short."""
    keys = [-rows.shortfall.fillna(0), ~rows.attribute.isin(found.attributes)]
    return rows.iloc[np.lexsort(keys)]


def _gap(row: Any, overall: pd.DataFrame, claim: str) -> str:
    name = full_name(row.attribute, row.group_name)
    if pd.isna(row.impact_ratio):
        return f"{name} fails. Its figures are withheld, since they could tell on a few people."
    groups = overall[(overall.attribute == row.attribute) & overall.gap.notna()]
    sentence = (
        f"{name} {claim}: {percent(row.rate)} get the favourable decision, beside "
        f"{percent(row.rate - row.gap)} of {row.reference_group}. That is a ratio of "
        f"{ratio(row.impact_ratio)} and a gap of {in_points(row.gap)} "
        f"({p_value(row.p_value)}), which comes to {row.shortfall:,.0f} people."
    )
    largest = groups.loc[groups.people.idxmax()]
    sides = {row.reference_group: row.adverse_ratio}
    if largest.group_name not in (row.group_name, *sides) and row.rate < largest.rate < 1:
        sides[f"{largest.group_name}, the largest group"] = (1 - row.rate) / (1 - largest.rate)
    times = [f"{n:.1f} times as often as {other}" for other, n in sides.items() if n < np.inf]
    return sentence + f" They get the bad decision {', and '.join(times)}." * bool(times)


def _without_failure(found: Measurements) -> str:
    overall, threshold = found.overall, found.threshold
    if found.impact == "fail":
        return "No group fails in the whole table, but some do in a part of it."
    if found.impact == "pass":
        return (
            f"Every group that is large enough to measure has an impact ratio of at least "
            f"{threshold:g}, and none is shown to get the bad decision twice as often as another."
        )
    if found.impact == "too little data":
        return f"{_why_uncompared(found)} This is not a pass."
    if not overall.verdict.isin(["inconclusive", "too little data", WITHHELD]).any():
        return f"Every known group has an impact ratio of at least {threshold:g}."
    return _why_inconclusive(overall, threshold)


def _why_uncompared(found: Measurements) -> str:
    groups = found.overall[found.overall.verdict.notna()]
    compared = groups.attribute[groups.verdict != "too little data"]
    attribute = next(a for a in [*found.attributes, *groups.attribute] if a not in set(compared))
    rows = groups[(groups.attribute == attribute) & (groups.people > 0)]
    if len(rows) < 2:
        return f"{attribute} has {'only one' if len(rows) else 'no'} known group in these rows."
    if (rows.people - rows.no_decision >= MIN_PEOPLE).sum() < 2:
        return f"A comparison by {attribute} needs two groups with {MIN_PEOPLE} decisions each."
    return (
        f"{attribute} has no ratios. Either the reference has no favourable decision or under "
        f"{MIN_PEOPLE} decisions, or the weights or probabilities leave too little to go on."
    )


def _unknown(found: Measurements) -> Iterator[str]:
    for attribute in worse_off_unknown(found.overall, found):
        yield (
            f"The people whose {attribute} is unknown fare far worse than the others. They may be "
            "one group, so this is not a pass until their values are filled in."
        )


def _errors(found: Measurements) -> Iterator[str]:
    """Among people with the same outcome, a gap is judged by the rule for impact."""
    if not found.outcome:
        return
    good, bad = (f"{found.outcome} was {no}{found.good_outcome}" for no in ("", "not "))
    for attribute in found.attributes:
        rows = found.overall[(found.overall.attribute == attribute) & found.overall.verdict.notna()]
        for is_good, rates, people in (
            (True, rows.true_positive_rate, rows.with_good_outcome),
            (False, rows.false_positive_rate, rows.with_outcome - rows.with_good_outcome),
        ):
            people = (people * rows.effective_people / rows.people).astype(float)
            rates = rates[rates.notna() & (people >= MIN_PEOPLE)]
            people = people[rates.index].to_numpy()
            fails = failing(rates.to_numpy(), people, found.threshold, found.confidence)
            if fails.any():
                worst = rates[fails].idxmin()
                best = rates[may_be_reference(people)].idxmax()
                name, other = full_name(attribute, rows.group_name[worst]), rows.group_name[best]
                shares = 1 - rates if is_good else rates
                yield (
                    f"Errors fall unevenly. Of those whose {good if is_good else bad}, "
                    f"{percent(shares[worst])} of {name} got the "
                    f"{'bad' if is_good else 'favourable'} decision, beside "
                    f"{percent(shares[best])} of {other}."
                )


def _why_inconclusive(overall: pd.DataFrame, threshold: float) -> str:
    unsure = overall[overall.verdict == "inconclusive"].sort_values("impact_ratio", kind="stable")
    below, undecided = (
        unsure[unsure.impact_ratio < threshold],
        unsure[unsure.ratio_low >= threshold],
    )
    if len(below):
        return (
            f"The observed impact ratio is below {threshold:g} for {listed(_named(below))}, but "
            "with this many people and comparisons, chance could explain that."
        )
    if len(undecided):
        return (
            f"Among those with a decision, no impact ratio is below {threshold:g}. But so many "
            f"people of {listed(_named(undecided))} have no decision that they cannot pass."
        )
    if (overall.verdict == WITHHELD).any():
        return (
            f"Some impact ratios are withheld, and may be below {threshold:g}. None that is shown "
            "is, but some intervals reach below it."
        )
    return (
        f"No observed impact ratio is below {threshold:g}, but some group's interval reaches below "
        "it, or the group has too few decisions for one."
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
    return f"In {', '.join(places)}"


def about_parts(found: Measurements) -> list[str]:
    """The failures in a model's regions and in segments."""
    rows = found.failures
    # A failure of a whole segment says more than a sharper one in a part of it.
    parts = rows.region.notna().astype(int) + rows.segment.notna()
    rows = rows.loc[parts[parts > 0].sort_values(kind="stable").index]
    return first_few(
        [
            f"{_where(row, found.by)}, {full_name(row.attribute, row.group_name)} "
            + (
                "fails. Its figures are withheld, since they could tell on a few people."
                if pd.isna(row.impact_ratio)
                else f"has {ratio(row.impact_ratio)} times the favourable rate of "
                f"{row.reference_group}{_limits(row)}."
            )
            for row in rows.itertuples()
        ]
    )


def _limits(row: Any) -> str:
    limits = f" (between {ratio(row.ratio_low)} and {ratio(row.ratio_high)})"
    return "" if pd.isna(row.ratio_low) else limits


def about_doubts(found: Measurements) -> list[str]:
    overall, regions, sentences = found.overall, found.regions, []
    for verdict in ("inconclusive", "too little data"):
        rows = overall[overall.verdict == verdict].sort_values("impact_ratio", kind="stable")
        if names := _named(rows):
            sentences.append(f"{verdict.capitalize()} overall: {listed(names)}.")
    if names := _named(overall[(overall.verdict == WITHHELD) & overall.rate.isna()]):
        sentences.append(
            f"Withheld, since subtraction would then tell on fewer than {MIN_PEOPLE} people: "
            f"{listed(names)}."
        )
    if open_ := regions.verdict.isin(["inconclusive", "too little data"]).sum():
        sentences.append(
            f"Within regions, {open_:,} of {regions.verdict.notna().sum():,} comparisons neither "
            "pass nor fail."
        )
    return [*sentences, *_small_references(overall)]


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
