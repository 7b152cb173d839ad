"""Sentences on whether like people are treated differently, and on what makes them alike."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from falcc_db.auditing.measurements import Measurements, Turning
from falcc_db.auditing.reporting.impact_findings import in_order
from falcc_db.auditing.reporting.phrases import HIDDEN, favour, first_few, interval
from falcc_db.auditing.reporting.text_tables import amount, names_of, points
from falcc_db.impact import SMALL_SHARE

NEARLY_ALL = 0.95


def about_treatment(found: Measurements) -> list[str]:
    if found.basis.turning:
        return [_own(found, found.basis.turning)]
    if why := obstacle(found):
        return [why]
    gaps = in_order(found.gaps, found).assign(is_score=False)
    scores = found.scores.assign(adjusted_gap=found.scores.adjusted_difference, is_score=True)
    # A group that fails is shown as compared with the largest group, if it fails there.
    surer = found.beside_largest[found.beside_largest.treatment == "fail"].itertuples()
    beside = {(row.attribute, row.group_name, row.is_score): row for row in surer}
    failed = [
        _gap(beside.get((row.attribute, row.group_name, row.is_score), row), found)
        for rows in (scores, gaps)
        for row in rows[rows.treatment == "fail"].itertuples()
    ]
    main = gaps[gaps.attribute.isin(found.attributes) & (gaps.people >= SMALL_SHARE * found.people)]
    sentences = first_few(failed) or _without_failure(found, main, scores)
    if found.treatment == "fail":
        sentences[0] = f"Yes{'. ' if failed else ', '}{sentences[0]}"
        sentences.append("A criterion that is not among the controls could also cause this.")
    apart = main[main.treatment.notna() & main.gap.notna() & main.adjusted_gap.isna()]
    return [
        *sentences,
        *first_few([_apart(row, found) for row in apart.itertuples()]),
        *_estimated(found),
        *_doubted(found),
    ]


def _doubted(found: Measurements) -> Iterator[str]:
    yield from (f"The control {doubt.column} {doubt.why}." for doubt in found.basis.doubts)
    if found.basis.doubts:
        yield (
            "Such a control is taken for a criterion. If it was written afterwards it hides bias, "
            "so name the other controls in similar."
        )


def _estimated(found: Measurements) -> list[str]:
    names = " or ".join(found.group_probabilities)
    return [f"This cannot be told for {names}, whose groups are only estimated."] * bool(names)


def obstacle(found: Measurements) -> str | None:
    """Why no group at all could be set beside its reference with the controls held equal."""
    if len(found.drivers) or found.gaps.treatment.count() or found.scores.treatment.count():
        return None
    if set(found.attributes) <= set(found.group_probabilities):
        return _estimated(found)[0]
    if not found.basis.controls:
        return "This cannot be told, since no column says which people are alike."
    if (found.gaps.gap == 0).all() and (found.gaps.rate == 1).any():
        return f"This cannot be told, since everyone compared gets {favour(found)}."
    return "This cannot be told, since no two known groups could be compared."


def _own(found: Measurements, turning: Turning) -> str:
    assert found.record
    about, versions = "about " * bool(found.basis.sampled), turning.versions
    if not turning.columns:
        names = " or ".join(column.name for column in found.record.model.groups.columns)
        return (
            f"The model is blind: it never reads {names or 'the group'}, so no "
            "decision turns on that. The columns that it reads may still be proxies."
        )
    maker = (
        f"In version{'s' * (len(versions) > 1)} {', '.join(versions)}, the" if versions else "The"
    )
    counts = {
        f"Of {about}{turning.people:,.0f} people, {about}{turning.turned:,.0f} would get the other "
        "decision in some other group.": turning.people,
        f"Whose decision turns on that cannot be told for {about}{turning.uncounted:,.0f} people "
        "with no inputs.": turning.uncounted,
    }
    return (
        f"{maker} model reads {' and '.join(turning.columns)} when it decides. "
        + "".join(f"{sentence} " for sentence, people in counts.items() if people)
        + "That is by design, so it is left out of the verdict, but some laws forbid it."
    )


def _gap(row: Any, found: Measurements) -> str:
    """A gap in the decisions or in the scores. It has the same sign here as in the tables."""
    (name, reference), gap = names_of(row), row.adjusted_gap
    if pd.isna(gap):
        claim = f"differs in {found.score}" if row.is_score else "is treated differently"
        return f"Among like people, {name} {claim}. {HIDDEN}"
    show = partial(amount, width=row.adjusted_high - row.adjusted_low) if row.is_score else points
    size, is_less = show(gap)[1:], gap < 0
    claim = (
        f"{found.score} is {size} {'lower' if is_less else 'higher'} for {name} than for"
        if row.is_score
        else f"{name} gets {favour(found)} {size} points {'less' if is_less else 'more'} often than"
    )
    sentence = f"{claim} {reference} (a gap of {show(gap)}, {interval(row, found, show)})"
    if row.treatment == "fail" and not row.is_score:
        sentence += f", which comes to {abs(row.adjusted_shortfall):,.0f} people"
    rest = f" That leaves out the {1 - row.overlap:.0%} who have no like in {reference}."
    return f"Among like people, {sentence}.{rest if row.overlap < NEARLY_ALL else ''}"


def _without_failure(found: Measurements, main: pd.DataFrame, scores: pd.DataFrame) -> list[str]:
    if len(found.pockets):
        return [
            "in the pockets that are named below, though the table as a whole does not show it."
        ]
    measured = main.dropna(subset="adjusted_gap")
    if measured.empty:
        is_said = (main.treatment.notna() & main.gap.notna()).any()
        return [] if is_said else ["No different treatment is found, but no gap can be shown."]
    opening = "No different treatment is found"
    if (measured.treatment != "pass").any():
        opening += ", but the intervals are too wide to rule out a large gap"
    each = scores.dropna(subset="adjusted_gap"), measured
    largest = (rows.sort_values("adjusted_gap", key=abs).tail(1) for rows in each)
    return [
        f"{opening}. Each gap is within chance, allowing for the comparisons, or too small to "
        "matter. An interval is for its gap alone.",
        *(_gap(row, found) for rows in largest for row in rows.itertuples()),
    ]


def _apart(row: Any, found: Measurements) -> str:
    name, reference = names_of(row)
    revealing = drivers_of(row, found).nlargest(1, "reveals")
    return f"This cannot be told for {name}, who overlap too little with {reference}." + "".join(
        f" The two differ most in {column}." for column in revealing.column
    )


def drivers_of(row: Any, found: Measurements) -> pd.DataFrame:
    drivers = found.drivers
    return drivers[(drivers.attribute == row.attribute) & (drivers.group_name == row.group_name)]


def about_controls(found: Measurements) -> Iterator[str]:
    basis = found.basis
    is_estimated = set(found.attributes) <= set(found.group_probabilities)
    if basis.turning or found.favorable is None or is_estimated:
        return
    if basis.sampled and basis.controls:
        yield (
            f"Like was compared with like on a sample of {basis.sampled:,} people, in which small "
            "groups are whole. The groups' own rates and counts are of the whole table."
        )
    if basis.controls:
        yield f"The controls, in which like people are alike: {', '.join(basis.controls)}."
    for why in dict.fromkeys(basis.left_out.values()):
        names = [name for name, reason in basis.left_out.items() if reason == why]
        yield f"Left out of the controls ({why}): {', '.join(names)}."
