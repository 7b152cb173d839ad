"""An audit's answers in sentences, which the terminal and the report both show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.reporting.cause_findings import about_drivers, about_parts, about_pockets
from falcc_db.auditing.reporting.impact_findings import about_doubts, about_gaps
from falcc_db.auditing.reporting.performance_findings import about_performance
from falcc_db.auditing.reporting.phrases import listed
from falcc_db.auditing.reporting.treatment_findings import about_controls, about_treatment
from falcc_db.compiler.population import UNKNOWN
from falcc_db.statistics.rates import ONE_SIDED


class Answer(NamedTuple):
    question: str
    sentences: Sequence[str]
    subject: str = ""
    verdict: str = ""

    @property
    def title(self) -> str:
        return self.question + f" {self.subject}: {self.verdict}" * bool(self.verdict)


def answers(found: Measurements) -> list[Answer]:
    """The last of these holds the notes."""
    every = _on_fairness(found)
    if len(found.performance):
        verdict = "degraded" if found.is_degraded else found.performance.verdict.iloc[0]
        works = "Does the model still work?", about_performance(found), "Performance", verdict
        every.insert(0 if found.is_degraded else len(every), Answer(*works))
    return [*every, Answer("Notes", list(_remarks(found)))]


def _on_fairness(found: Measurements) -> list[Answer]:
    gap = Answer("Is there a gap?", about_gaps(found), "Impact", found.impact)
    if found.favorable is None or not found.attributes:
        return [gap]
    # A model's use of the group is counted, not tested, so it has no verdict to show.
    treatment = "" if found.basis.turning else found.treatment
    return [
        gap,
        Answer(
            "Are like people treated differently?", about_treatment(found), "Treatment", treatment
        ),
        Answer("Why do the groups fare differently?", about_drivers(found)),
        Answer("Where?", [*about_pockets(found), *about_parts(found)]),
    ]


def _remarks(found: Measurements) -> Iterator[str]:
    """What else a reader should know, such as who is in no ratio."""
    yield from about_doubts(found)
    overall = found.overall
    unknown = overall[overall.verdict.isna() & (overall.group_name == UNKNOWN)]
    unknown = unknown[unknown.attribute.isin(found.attributes)]
    counts = {"with no decision": found.no_decision}
    counts |= {f"whose {row.attribute} is unknown": row.people for row in unknown.itertuples()}
    yield from (f"Rows {who}, left out of the ratios: {n:,}." for who, n in counts.items() if n)
    if (overall.error_rates_note == ONE_SIDED).any():
        yield (
            "Error rates and their biases are left out where hardly anyone with one of the "
            "decisions has an outcome, as when only a loan that was made can go bad."
        )
    yield from (*_moves(found), *found.notes, *about_controls(found))


def _moves(found: Measurements) -> list[str]:
    moved = found.drift[found.drift.verdict.isin(["moved", "moved far"])]
    # Beside one segment that has all the abstentions, the others move further by having none.
    moved = moved[~(moved.most_moved.eq("no decision") & (moved.now < moved.in_training))]
    moved = moved.sort_values("stability_index", ascending=False).drop_duplicates("subject")
    names = [
        row.subject + ("" if pd.isna(row.segment) else f", most in {found.by} {row.segment}")
        for row in moved.itertuples()
    ]
    opening = "Changed since training" if found.record else "Unlike in the whole table"
    is_stable = found.record and set(found.drift.verdict) == {"stable"}
    unmoved = "Nothing has drifted since training."
    if found.is_degraded:
        unmoved = "The people are like those of training, so it is their outcomes that changed."
    return [f"{opening}: {listed(names)}."] if names else [unmoved] * bool(is_stable)
