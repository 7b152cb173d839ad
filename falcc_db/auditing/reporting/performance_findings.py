"""Sentences and a table on whether the model still works."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from falcc_db.auditing import performance
from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.reporting.phrases import HIDDEN, listed
from falcc_db.auditing.reporting.text_tables import Table, formatted, full_name, percent
from falcc_db.statistics.rates import EVERYONE


def about_performance(found: Measurements) -> list[str]:
    rows = found.performance
    whole, degraded = rows.iloc[0], rows[rows.verdict == performance.DEGRADED]
    if len(degraded):
        names = listed([_name(row, found) for row in degraded.itertuples()])
        # The clearest figures are a finished segment's, and then the whole table's.
        apart = (degraded.outcome_rate - degraded.expected_rate).abs().fillna(-3)
        apart -= (degraded.attribute != EVERYONE) + 2 * (degraded.note == performance.OPEN)
        worst = degraded.loc[apart.idxmax()]
        sentences = [f"The model does worse than in training, beyond chance, for {names}."]
        sentences.append(_figures(worst, found))
    elif whole.verdict == performance.HOLDS:
        sentences = [
            "The outcomes are not shown to be worse than in training.",
            _figures(whole, found),
        ]
    else:
        sentences = ["These outcomes can neither show decay nor rule it out."]
        sentences += [_figures(whole, found)] * pd.notna(whole.outcome_rate)
    everyone = rows[rows.attribute == EVERYONE]
    parts = everyone[1:] if len(everyone) > 1 else everyone
    without = " The whole table is judged without them." * (whole.note != performance.OPEN)
    notes = {
        performance.OPEN: "Outcomes are still open for {}. The first to arrive are no fair "
        "sample, so they show decay only if too many are bad already." + without,
        performance.INCOMPLETE: "Over a tenth of the outcomes are missing for {}, which can hide "
        "decay. Leave out the people who will never have one, or audit by month.",
        performance.UNMEASURED: "For {}, training's measure of the outcomes is not stored, so "
        "the probability stands in for what was expected, and nothing is judged by it. If the "
        "version is from release 0.2.0 or before, train again.",
    }
    for note, sentence in notes.items():
        if names_of := [_name(row, found) for row in parts[parts.note == note].itertuples()]:
            sentences.append(sentence.format(listed(names_of)))
    return sentences


def _name(row: Any, found: Measurements) -> str:
    if row.attribute != EVERYONE:
        return full_name(row.attribute, row.group_name)
    return "the whole table" if pd.isna(row.segment) else f"{found.by} {row.segment}"


def _figures(row: Any, found: Measurements) -> str:
    opening = f"For {_name(row, found)}, {row.with_outcome:,} people have an outcome."
    if pd.isna(row.outcome_rate):
        return f"{opening} {HIDDEN}"
    sentence = (
        f"{opening} {found.outcome} is {row.predicted_outcome} for {percent(row.outcome_rate)}"
    )
    if pd.isna(row.auc):
        return f"{sentence}."
    return (
        f"{sentence}, where {percent(row.expected_rate)} was expected, and the AUC is "
        f"{row.auc:.2f}, where {row.expected_auc:.2f} was expected."
    )


def of_performance(found: Measurements) -> Iterator[Table]:
    rows = found.performance
    for outcome in rows.predicted_outcome[:1]:
        yield Table(
            "performance",
            f"Performance: the share with {found.outcome} = {outcome}",
            {
                "who": [_name(row, found) for row in rows.itertuples()],
                "with outcome": formatted(rows.with_outcome, ","),
                "predicted": rows.predicted_rate.map(percent),
                "expected": rows.expected_rate.map(percent),
                "happened": rows.outcome_rate.map(percent),
                "expected AUC": formatted(rows.expected_auc, ".2f"),
                "AUC": formatted(rows.auc, ".2f"),
                "verdict": rows.verdict,
                "note": rows.note.fillna(""),
            },
            "Predicted is the model's mean probability. A fair probability is too high for some "
            "people and too low for others, so outcomes are judged by what is expected: the share "
            "and the AUC that training measured, for the same groups and probabilities.",
        )
