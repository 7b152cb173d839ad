"""Sentences on whether like people are treated differently, on why groups differ, and on where."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from falcc_db.auditing.measurements import Measurements, Turning
from falcc_db.auditing.reporting.impact_findings import in_order
from falcc_db.auditing.reporting.phrases import first_few, in_points
from falcc_db.auditing.reporting.text_tables import amount, full_name, ratio
from falcc_db.impact import SMALL_SHARE

PROXY = 0.4
"""A control that reveals the group this strongly, as an AUC of 0.7 does, is called a proxy."""
NOTABLE = 0.1
"""A control is named as a driver if it has this share of the gap."""


def about_treatment(found: Measurements) -> list[str]:
    if found.basis.turning:
        return [_own(found, found.basis.turning)]
    sentences = [
        f"This cannot be told for {name}, whose groups are only estimated."
        for name in found.group_probabilities
    ]
    if not found.basis.controls:
        return [*sentences, "This cannot be told, since no column says which people are alike."]
    gaps, scores = in_order(found.gaps, found), found.scores
    failed = [_like_for_like(row) for row in gaps[gaps.treatment == "fail"].itertuples()]
    failed += [_of_score(row, found) for row in scores[scores.treatment == "fail"].itertuples()]
    main = gaps[gaps.attribute.isin(found.attributes) & (gaps.people >= SMALL_SHARE * found.people)]
    if not failed:
        failed = _without_failure(found, main)
    apart = main[main.treatment.notna() & main.gap.notna() & main.adjusted_gap.isna()]
    return [
        *first_few(failed),
        *first_few([_apart(r, found) for r in apart.itertuples()]),
        *sentences,
    ]


def _own(found: Measurements, turning: Turning) -> str:
    if found.record and found.record.model.blind:
        return "No. The model does not read the group, so nobody's decision turns on it."
    about = "about " * bool(found.basis.sampled)
    return (
        f"The model reads the group when it decides. Of {about}{turning.people:,.0f} people, "
        f"{about}{turning.turned:,.0f} would get the other decision in another group. That is by "
        "design, so it is left out of the verdict. A blind model does not read the group."
    )


def _like_for_like(row: Any) -> str:
    name = full_name(row.attribute, row.group_name)
    if pd.isna(row.adjusted_gap):
        return f"{name} is treated differently. Its figures could tell on a few people."
    sentence = (
        f"{name} gets the favourable decision {_difference(row)} like people of "
        f"{row.reference_group}, which comes to {abs(row.adjusted_shortfall):,.0f} people."
    )
    rest = f" That leaves out the {1 - row.overlap:.0%} who have no like there."
    return sentence + rest * (row.overlap < 0.95)


def _difference(row: Any) -> str:
    side = "less" if row.adjusted_gap < 0 else "more"
    limits = f"{100 * row.adjusted_low:+.1f} to {100 * row.adjusted_high:+.1f}"
    return f"{in_points(row.adjusted_gap)} {side} often ({limits}) than"


def _of_score(row: Any, found: Measurements) -> str:
    name = full_name(row.attribute, row.group_name)
    if pd.isna(row.adjusted_difference):
        return f"{name} differs in {found.score}. Its figures could tell on a few people."
    low, middle, high = (
        amount(each, row.adjusted_high - row.adjusted_low)
        for each in (row.adjusted_low, row.adjusted_difference, row.adjusted_high)
    )
    return (
        f"Beside like people of {row.reference_group}, the {found.score} of {name} differs by "
        f"{middle} ({low} to {high})."
    )


def _without_failure(found: Measurements, main: pd.DataFrame) -> list[str]:
    measured = main.dropna(subset="adjusted_gap")
    if len(found.pockets):
        return ["Yes, in the pockets that are named below, though no gap is shown overall."]
    if measured.empty:
        is_said = main.treatment.notna().any() or set(found.attributes) <= {
            *found.group_probabilities
        }
        return [] if is_said else ["This cannot be told, since no two groups could be compared."]
    row = next(measured.loc[[measured.adjusted_gap.abs().idxmax()]].itertuples())
    opening = "No different treatment is found"
    if (measured.treatment != "pass").any():
        opening += ", but the intervals are too wide to rule out a large gap"
    return [
        f"{opening}. The largest gap is that {full_name(row.attribute, row.group_name)} gets the "
        f"favourable decision {_difference(row)} like people of {row.reference_group}, which "
        "chance could explain or is too small to matter."
    ]


def _apart(row: Any, found: Measurements) -> str:
    telling = _drivers_of(row, found).nlargest(1, "reveals")
    return (
        f"This cannot be told for {full_name(row.attribute, row.group_name)}, since too few people "
        f"of {row.reference_group} are like them."
    ) + "".join(f" They differ most in {name}." for name in telling.column)


def _drivers_of(row: Any, found: Measurements) -> pd.DataFrame:
    drivers = found.drivers
    return drivers[(drivers.attribute == row.attribute) & (drivers.group_name == row.group_name)]


def leading_gap(found: Measurements) -> tuple[Any, pd.DataFrame] | None:
    """The gap that most needs explaining, with its drivers."""
    gaps = in_order(found.gaps[found.gaps.gap.notna()], found)
    fails = gaps.impact == "fail"
    is_real = (gaps.beyond_chance.isin([True]) & (gaps.gap < 0)) | (gaps.treatment == "fail")
    for row in pd.concat([gaps[fails], gaps[is_real & ~fails]]).itertuples():
        if len(drivers := _drivers_of(row, found)):
            return row, drivers
    return None


def about_drivers(found: Measurements) -> list[str]:
    if (leading := leading_gap(found)) is None:
        is_real = (found.gaps.impact == "fail") | found.gaps.beyond_chance.isin([True])
        if is_real.any():
            return ["This cannot be told without controls, and known groups of some size."]
        return ["There is no gap beyond chance in the whole table to explain."]
    row, drivers = leading
    explained, name = drivers.gap.sum(), full_name(row.attribute, row.group_name)
    rest = "rest" if pd.isna(row.adjusted_gap) else "unexplained rest"
    sentences = [
        f"The gap of {name} to {row.reference_group} is {100 * row.gap:+.1f} points. The controls "
        f"account for {100 * explained:+.1f}, and the {rest} is {100 * (row.gap - explained):+.1f}."
    ]
    notable = drivers[drivers.gap / (row.gap or 1) >= NOTABLE][:3]
    if len(notable):
        parts = [f"{each.column} ({100 * each.gap:+.1f})" for each in notable.itertuples()]
        sentences[0] += f" It is driven most by {', then '.join(parts)}."
    return sentences + [
        f"{each.column} also reveals the group ({each.reveals:.2f} on a scale from 0 to 1), so it "
        "may be a proxy. A proxy explains a gap without excusing it."
        for each in notable[notable.reveals >= PROXY].itertuples()
    ]


def about_pockets(found: Measurements) -> list[str]:
    if len(found.pockets):
        return first_few([_pocket(row, found) for row in found.pockets.itertuples()])
    if found.basis.turning:
        is_even = not (found.regions.verdict == "fail").any()
        return ["No group is shown to fail in any of the model's regions."] * is_even
    if found.gaps.adjusted_gap.isna().all():
        return ["Pockets of different treatment could not be searched for."]
    return ["No pocket of different treatment stands out in the groups that were compared."]


def _pocket(row: Any, found: Measurements) -> str:
    opening = f"Where {row.condition}, {full_name(row.attribute, row.group_name)}"
    if pd.isna(row.rate):
        return f"{opening} is treated differently. Its figures could tell on a few people."
    reference = found.gaps.reference_group[found.gaps.attribute == row.attribute].iloc[0]
    times = f", a ratio of {ratio(row.rate / row.expected_rate)}" if row.expected_rate else ""
    return (
        f"{opening} has {row.people:,} people, of whom {row.rate:.0%} get the favourable decision. "
        f"Of like people of {reference}, {row.expected_rate:.0%} do{times}."
    )


def about_controls(found: Measurements) -> Iterator[str]:
    basis = found.basis
    if basis.turning or found.favorable is None:
        return
    for name in basis.doubtful:
        yield (
            f"{name} alone tells nearly every decision, and is taken for a criterion. If it was "
            "written afterwards it hides all bias, so name the controls without it in similar."
        )
    if basis.controls:
        yield (
            f"Like people are alike in: {', '.join(basis.controls)}. Whatever else decided, and is "
            "not in the table, can pass for different treatment."
        )
    for why in dict.fromkeys(basis.left_out.values()):
        names = [name for name, reason in basis.left_out.items() if reason == why]
        yield f"Not used as a control, being {why}: {', '.join(names)}."
    if basis.sampled and basis.controls:
        yield (
            f"Like was compared with like on a sample of {basis.sampled:,} people, in which small "
            "groups are whole. Every rate and count is of the whole table."
        )
