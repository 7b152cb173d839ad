"""Find columns that give the label away, because they were filled in after it was known."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.errors import DataError
from falcc_db.profile.missing import MISSING, PERHAPS_MISSING
from falcc_db.profile.protected import crossed, levels_of, tells_a_class
from falcc_db.profile.result import Entry
from falcc_db.schema.columns import Column, fold
from falcc_db.schema.label import Label
from falcc_exporters.arrays import Indices, Mask

BY_CHANCE = 1e-9
STRAY_SHARE = 0.02
"""A column is filled for one outcome if it is filled this many times as often for the other."""
FILLED_SHARE = 0.1
"""A column that is filled for fewer of the people with an outcome may be a rule, so it may stay."""
FILLED_SHARE_BESIDE_PLACEHOLDER = 0.5
"""A value such as 0 can be a real one, so the others must cover half of an outcome."""


def checked(
    entry: Entry, values: pd.Series, outcomes: Indices, label: Label, is_included: bool
) -> tuple[Entry, str | None]:
    """Mark a column that is filled for one outcome only. Give a warning if it stays a feature."""
    known = outcomes >= 0
    if entry.role != "feature" or entry.column is None or len(np.unique(outcomes[known])) < 2:
        return entry, None
    if not is_included and (reason := _tells_of_past_decision(entry.column, values, known)):
        return replace(entry, role="leak", reason=reason), (
            f"{entry.name} is left out, since it is {reason}. If you decline people by it, keep "
            "that rule, because the model cannot learn it."
        )
    values, outcomes = values[known], outcomes[known]
    column, levels, leak = entry.column, levels_of(values, len(values)), None
    for is_filled, decisive_share in _ways_to_be_filled(column, values, levels):
        if (outcome := _only_outcome(is_filled, outcomes)) is None:
            continue
        entry, leak = replace(entry, filled_for=outcome), f"is {_filled(label, outcome)}"
        if is_filled[outcomes == outcome].mean() >= decisive_share and not is_included:
            return replace(entry, role="leak", reason=_filled(label, outcome)), None
    if tells_a_class(crossed(levels, outcomes), is_ordered=column.kind != "text"):
        leak = f"all but copies the label {label.name}"
    return entry, leak and (
        f"{entry.name} {leak}. If it is not known before the decision, the figures below "
        "will not hold for new people: exclude it and train again."
    )


def _tells_of_past_decision(column: Column, values: pd.Series, known: Mask) -> str | None:
    """Such a column, like a loan's rate or a reason to decline, sets the declined people apart."""
    if known.all():
        return None
    levels = levels_of(values, len(values))
    if np.ptp(levels[known]) == 0 and np.sum(levels != levels[known][0]) >= limits.MIN_PEOPLE:
        return "the same for everyone with an outcome"
    for is_filled, _ in _ways_to_be_filled(column, values, levels):
        is_usual = is_filled[known].mean() >= FILLED_SHARE_BESIDE_PLACEHOLDER
        if is_usual and _only_outcome(is_filled, known.astype(np.intp)) == 1:
            return "filled only for people with an outcome"
    return None


def problems(entries: Collection[Entry], label: Label) -> Iterator[DataError]:
    for outcome in (0, 1):
        names = [repr(e.name) for e in entries if e.role == "leak" and e.filled_for == outcome]
        if names:
            subject = (
                f"Each of the columns {', '.join(names)}" if names[1:] else f"The column {names[0]}"
            )
            yield DataError(
                f"{subject} is {_filled(label, outcome)}, so it was probably filled in after the "
                "outcome, and new people will not have it. Name it in the option exclude or, if it "
                "is known before the decision, in include."
            )


def _filled(label: Label, outcome: int) -> str:
    return f"filled only where {label.name} is {label.values[outcome]}"


def _ways_to_be_filled(
    column: Column, values: pd.Series, levels: Indices
) -> Iterator[tuple[Mask, float]]:
    """An empty cell may be missing or blank, or hold a placeholder such as 0 or "none"."""
    blanks = [text for text in column.categories if fold(str(text)) in MISSING + PERHAPS_MISSING]
    yield (values.notna() & ~values.isin(blanks)).to_numpy(), FILLED_SHARE
    sizes = np.bincount(levels)
    if len(sizes) > limits.MIN_PEOPLE and sizes.max() > 5 * np.sort(sizes)[-2]:
        yield levels != sizes.argmax(), FILLED_SHARE_BESIDE_PLACEHOLDER


def _only_outcome(is_filled: Mask, outcomes: Indices) -> int | None:
    totals = np.bincount(outcomes, minlength=2)
    filled = np.bincount(outcomes[is_filled], minlength=2)
    rates = filled / np.maximum(totals, 1)
    outcome = int(rates.argmax())
    chance = (totals[outcome] / totals.sum()) ** filled[outcome]
    is_clear = chance < BY_CHANCE and rates[1 - outcome] <= STRAY_SHARE * rates[outcome]
    return outcome if is_clear else None
