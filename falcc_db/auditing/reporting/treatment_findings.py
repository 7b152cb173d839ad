"""Sentences on whether like people are treated differently, and on what makes them alike."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from falcc_db.auditing.measurements import Measurements, Turning
from falcc_db.auditing.reporting.impact_findings import in_order
from falcc_db.auditing.reporting.phrases import HIDDEN, favour, first_few, in_points
from falcc_db.auditing.reporting.text_tables import amount, names_of, points
from falcc_db.impact import SMALL_SHARE

NEARLY_ALL = 0.95


def about_treatment(found: Measurements) -> list[str]:
    if found.basis.turning:
        return [_own(found, found.basis.turning)]
    if why := obstacle(found):
        return [why]
    gaps, scores, beside = in_order(found.gaps, found), found.scores, found.beside_largest
    of_scores = beside[beside.is_score].rename(columns={"adjusted_gap": "adjusted_difference"})
    failed = [_of_score(row, found) for row in _failures(scores, of_scores)]
    failed += [_of_rate(row, found) for row in _failures(gaps, beside[~beside.is_score])]
    main = gaps[gaps.attribute.isin(found.attributes) & (gaps.people >= SMALL_SHARE * found.people)]
    sentences = first_few(failed) or _without_failure(found, main)
    if found.treatment == "fail":
        sentences[0] = f"Yes{'. ' if failed else ', '}{sentences[0]}"
        sentences.append("A criterion that is not among the controls could also cause this.")
    apart = main[main.treatment.notna() & main.gap.notna() & main.adjusted_gap.isna()]
    return [
        *sentences,
        *first_few([_apart(row, found) for row in apart.itertuples()]),
        *_estimated(found),
        *(
            f"{name} alone tells many decisions, and is taken for a criterion. If it was "
            "written afterwards it hides all bias, so name the other controls in similar."
            for name in found.basis.doubtful
        ),
    ]


def _failures(rows: pd.DataFrame, beside_largest: pd.DataFrame) -> Iterator[Any]:
    """Each group that fails, as compared with the largest group if it fails there."""
    surer = beside_largest[beside_largest.treatment == "fail"].itertuples()
    by_group = {(row.attribute, row.group_name): row for row in surer}
    for row in rows[rows.treatment == "fail"].itertuples():
        yield by_group.get((row.attribute, row.group_name), row)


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
    model, about = found.record.model, "about " * bool(found.basis.sampled)
    names = [column.name for column in model.groups.columns]
    if model.blind:
        return (
            f"The model is blind: it never reads {' or '.join(names) or 'the group'}, so no "
            "decision turns on that. The columns that it reads may still be proxies."
        )
    return (
        f"The model reads {' and '.join(names)} when it decides. Of {about}{turning.people:,.0f} "
        f"people, {about}{turning.turned:,.0f} would get the other decision in some other group. "
        "That is by design, so it is left out of the verdict, but some laws forbid it."
    )


def _of_rate(row: Any, found: Measurements) -> str:
    name, reference = names_of(row)
    if pd.isna(row.adjusted_gap):
        return f"Among like people, {name} is treated differently. {HIDDEN}"
    sentence = (
        f"Among like people, {name} gets {favour(found)} {in_points(row.adjusted_gap)} "
        f"{'less' if row.adjusted_gap < 0 else 'more'} often than {reference} "
        f"({_interval(row, row.adjusted_gap, found, points)})"
    )
    if row.treatment == "fail":
        sentence += f", which comes to {abs(row.adjusted_shortfall):,.0f} people"
    return f"{sentence}.{_unmatched(row)}"


def _of_score(row: Any, found: Measurements) -> str:
    name, reference = names_of(row)
    if pd.isna(row.adjusted_difference):
        return f"Among like people, {name} differs in {found.score}. {HIDDEN}"
    show = partial(amount, width=row.adjusted_high - row.adjusted_low)
    return (
        f"Among like people, {found.score} is {show(row.adjusted_difference)[1:]} "
        f"{'lower' if row.adjusted_difference < 0 else 'higher'} for {name} than for {reference} "
        f"({_interval(row, row.adjusted_difference, found, show)}).{_unmatched(row)}"
    )


def _interval(row: Any, gap: float, found: Measurements, show: Callable[[float], str]) -> str:
    """A gap has the same sign here as in the tables."""
    limits = f"{show(row.adjusted_low)} to {show(row.adjusted_high)}"
    return f"a gap of {show(gap)}, {100 * found.confidence:g}% interval {limits}"


def _unmatched(row: Any) -> str:
    rest = f" That leaves out the {1 - row.overlap:.0%} who have no like in {names_of(row)[1]}."
    return rest if row.overlap < NEARLY_ALL else ""


def _without_failure(found: Measurements, main: pd.DataFrame) -> list[str]:
    if len(found.pockets):
        return ["in the pockets that are named below, though not over the table as a whole."]
    measured = main.dropna(subset="adjusted_gap")
    if measured.empty:
        is_said = (main.treatment.notna() & main.gap.notna()).any()
        return [] if is_said else ["No different treatment is found, but no gap can be shown."]
    opening = "No different treatment is found"
    if (measured.treatment != "pass").any():
        opening += ", but the intervals are too wide to rule out a large gap"
    scores = found.scores.dropna(subset="adjusted_difference")
    return [
        f"{opening}. Each gap is within chance, allowing for the comparisons, or too small to "
        "matter.",
        *(_of_score(row, found) for row in _largest(scores, "adjusted_difference")),
        *(_of_rate(row, found) for row in _largest(measured, "adjusted_gap")),
    ]


def _largest(rows: pd.DataFrame, column: str) -> Iterable[Any]:
    return rows.sort_values(column, key=abs).tail(1).itertuples()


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
