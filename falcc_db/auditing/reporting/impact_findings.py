"""Sentences on whether the groups fare differently, and on what could not be compared."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from falcc_db.auditing.measurements import Measurements, worse_off_unknown
from falcc_db.auditing.privacy import WITHHELD
from falcc_db.auditing.reporting import text_tables
from falcc_db.auditing.reporting.phrases import HIDDEN, favour, first_few, listed, p_value
from falcc_db.auditing.reporting.text_tables import full_name, names_of, percent, points, ratio
from falcc_db.compiler.population import UNKNOWN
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
        measured = failures.dropna(subset="impact_ratio")
        sentences = [_gap(row, found, "fails") for row in measured[:1].itertuples()]
        others = [_briefly(row) for row in measured[1:].itertuples()]
        sentences += [f"Impact also fails for {listed(others)}."] * bool(others)
        hidden = _named(failures.drop(measured.index))
        sentences += first_few([f"{name} fails. {HIDDEN}" for name in hidden])
    else:
        real = overall[overall.beyond_chance.isin([True]) & (overall.gap < 0)]
        largest = real.nsmallest(1, "gap").itertuples()
        sentences = [_without_failure(found)]
        sentences += [_gap(row, found, "has the largest gap beyond chance") for row in largest]
        sentences += _better_off(found)
    return [*sentences, *_means(found), *_unknown(found), *_errors(found)]


def _better_off(found: Measurements) -> Iterator[str]:
    """No verdict is about the reference, so one that was named could hide its own gap."""
    rows = found.overall[found.overall.beyond_chance.isin([True]) & (found.overall.gap > 0)]
    for row in rows.nlargest(int(found.reference is not None), "gap").itertuples():
        name, other = names_of(row)
        yield (
            f"The reference, {other}, is not judged, but it fares worse than {name}: "
            f"{percent(row.rate - row.gap)} against {percent(row.rate)} ({p_value(row.p_value)}). "
            "Leave out the option reference to judge that gap."
        )


def in_order(rows: pd.DataFrame, found: Measurements) -> pd.DataFrame:
    """An attribute's own groups come before those of a crossing, and then the most people short."""
    keys = [-rows.shortfall.fillna(0), ~rows.attribute.isin(found.attributes)]
    return rows.iloc[np.lexsort(keys)]


def _gap(row: Any, found: Measurements, claim: str) -> str:
    name, reference = names_of(row)
    sentence = (
        f"{name} {claim}: {percent(row.rate)} get {favour(found)}, against "
        f"{percent(row.rate - row.gap)} of {reference}. That is a ratio of "
        f"{ratio(row.impact_ratio)}, a gap of {points(row.gap)} points "
        f"({p_value(row.p_value)}) and a shortfall of {row.shortfall:,.0f} people."
    )
    overall, sides = found.overall, {reference: row.adverse_ratio}
    groups = overall[(overall.attribute == row.attribute) & overall.gap.notna()]
    largest = groups.loc[groups.people.idxmax()]
    if largest.group_name != row.reference_group and row.rate < largest.rate < 1:
        other = f"{full_name(row.attribute, largest.group_name)}, the largest group"
        sides[other] = (1 - row.rate) / (1 - largest.rate)
    times = [f"{ratio(n)} times as often as {other}" for other, n in sides.items() if n < np.inf]
    if times and (found.decision or not found.score):
        sentence += f" They get the bad decision {', and '.join(times)}."
    return sentence + " It is their gap to another group that is beyond chance." * (
        not row.beyond_chance
    )


def _briefly(row: Any) -> str:
    name = full_name(row.attribute, row.group_name)
    times = f", bad decision {ratio(row.adverse_ratio)} times as often"
    return f"{name} (ratio {ratio(row.impact_ratio)}{times * (2 <= row.adverse_ratio < np.inf)})"


def _means(found: Measurements) -> Iterator[str]:
    scores = found.scores.assign(mean_score=text_tables.mean_scores(found.scores))
    apart = scores[scores.attribute.isin(found.attributes) & scores.standardized_difference.notna()]
    apart = apart[(apart.group_name != apart.reference_group) & (apart.group_name != UNKNOWN)]
    if len(apart):
        row = apart.loc[apart.standardized_difference.abs().idxmax()]
        means = scores[scores.attribute == row.attribute].set_index("group_name").mean_score
        own, other = (
            f"{means[group]} for {full_name(row.attribute, group)}"
            for group in (row.group_name, row.reference_group)
        )
        yield f"The mean {found.score} is {own}, against {other}."


def _without_failure(found: Measurements) -> str:
    overall, threshold = found.overall, found.threshold
    if found.impact == "fail":
        return "No group fails in the whole table, but some do in a part of it, as named below."
    if found.impact == "pass":
        return (
            "Every group that is large enough to measure has an impact ratio of at least "
            f"{threshold:g}. None is shown to get the bad decision both twice as often as the "
            "reference and a point more often."
        )
    if found.impact == "too little data":
        return f"{_why_uncompared(found)} This is not a pass."
    if not overall.verdict.isin(["inconclusive", "too little data", WITHHELD]).any():
        return f"Every known group has an impact ratio of at least {threshold:g}."
    return _why_inconclusive(overall, threshold)


def why_unchecked(found: Measurements) -> str:
    """The causes for which `is_checked` is false, if there are any. They hold no figure."""
    if found.favorable is None:
        return "No decision was named as the favourable one."
    if set(found.attributes or [""]) - set(found.overall.dropna(subset="impact_ratio").attribute):
        return _why_uncompared(found)
    rows = found.rates[found.rates.region.isna()]
    decided = 1 - rows.no_decision / rows.people
    peers = decided.where(rows.impact_ratio.notna()).groupby(
        [rows.attribute, rows.segment], dropna=False
    )
    most = peers.transform("max")
    best_case = rows.ratio_high.fillna(1) * decided / most
    is_shut_out = rows.verdict.notna() & (rows.no_decision >= MIN_PEOPLE)
    causes = list(_unknown(found))
    if (best_case[is_shut_out] < found.threshold).any():
        causes.append("Some group would fail if its rows with no decision counted as declined.")
    if restating := found.basis.restating:
        causes.append(
            f"{' or '.join(restating)} may only restate the decision, and so hide all bias."
        )
    return " ".join(causes)


def _why_uncompared(found: Measurements) -> str:
    if not found.attributes:
        return "These rows have no sensitive column, so no groups were compared."
    groups = found.overall[found.overall.verdict.notna()]
    compared = groups.attribute[groups.verdict != "too little data"]
    names = [*found.attributes, *groups.attribute]
    attribute = min(names, key=set(compared).__contains__)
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
    groups = found.overall[found.overall.verdict.notna()]
    for attribute, is_good in product(found.attributes if found.outcome else (), (True, False)):
        rows = groups[groups.attribute == attribute]
        people = rows.with_good_outcome if is_good else rows.with_outcome - rows.with_good_outcome
        rows = rows.assign(
            favoured=rows.true_positive_rate if is_good else rows.false_positive_rate,
            worth=(people * rows.effective_people / rows.people).astype(float),
        )
        rows = rows[rows.favoured.notna() & (rows.worth >= MIN_PEOPLE)].reset_index()
        named = rows.index[(rows.group_name == rows.reference_group).isin([True])]
        reference = named[0] if found.references and len(named) else None
        rates, sizes = rows.favoured.to_numpy(float), rows.worth.to_numpy()
        if (fails := failing(rates, sizes, found.threshold, found.confidence, reference)).any():
            best = rows.favoured[may_be_reference(sizes)].idxmax()
            worst, other = (
                f"{percent(1 - rates[n] if is_good else rates[n])} of "
                + full_name(attribute, rows.group_name[n])
                for n in (rows.favoured[fails].idxmin(), best if reference is None else reference)
            )
            yield (
                f"Errors fall unevenly, which the verdict does not count. Where {found.outcome} "
                f"was {'' if is_good else 'not '}{found.good_outcome}, {worst} "
                f"{'did not get' if is_good else 'still got'} {favour(found)}, against {other}."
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
    cause = "intervals reach below it" if len(unsure) else "groups have too few decisions for one"
    return f"No observed impact ratio is below {threshold:g}, but some {cause}."


def _named(rows: pd.DataFrame) -> list[str]:
    names = (
        full_name(row.attribute, row.group_name)
        + ("" if pd.isna(row.impact_ratio) else f" ({ratio(row.impact_ratio)})")
        for row in rows.itertuples()
    )
    return list(dict.fromkeys(names))


def about_doubts(found: Measurements) -> list[str]:
    overall, regions, sentences = found.overall, found.regions, []
    for verdict in ("inconclusive", "too little data"):
        rows = overall[overall.verdict == verdict].sort_values("impact_ratio", kind="stable")
        if names := _named(rows):
            sentences.append(f"{verdict.capitalize()} overall: {listed(names)}.")
    is_unknown = overall.group_name.eq(UNKNOWN) & (
        overall.people - overall.no_decision >= MIN_PEOPLE
    )
    if names := _named(overall[((overall.verdict == WITHHELD) | is_unknown) & overall.rate.isna()]):
        sentences.append(
            f"Withheld, since subtraction would then tell on fewer than {MIN_PEOPLE} people: "
            f"{listed(names)}."
        )
    if open_ := regions.verdict.isin(["inconclusive", "too little data"]).sum():
        sentences.append(
            f"In the model's regions, {open_:,} of {regions.verdict.notna().sum():,} comparisons "
            "neither pass nor fail."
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
