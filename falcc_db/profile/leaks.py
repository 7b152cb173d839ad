"""Tell a column that was written after a decision or an outcome from a criterion that leads to it.

Both go closely with the decision. But a criterion varies among the approved and among the declined,
while a denial reason or an interest rate has one blank value for everyone on the other side.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from falcc_db.errors import DataError
from falcc_db.limits import MIN_PEOPLE
from falcc_db.profile.missing import MISSING, PERHAPS_MISSING
from falcc_db.profile.names import names_result
from falcc_db.profile.protected import crossed, levels_of, tells_a_class
from falcc_db.profile.result import Entry
from falcc_db.schema.columns import fold
from falcc_db.schema.label import Label
from falcc_exporters.arrays import Floats, Indices, Mask

BY_CHANCE, UNLIKELY = 1e-9, 1e-3
"""It takes the first to stop training, and the second for an audit to suspect a column."""
STRAY_SHARE = 0.02
"""A column is filled on one side if it is filled this many times as often on the other."""
ODD_SHARE = 0.15
BESIDE_BLANK, BESIDE_PLACEHOLDER, AS_FLAG = 0.1, 0.5, 0.9
"""A column that is filled for a smaller share of those with some decision may be a knock-out rule.

A placeholder such as 0 can be a real value, and so can either value of a flag.
"""


class Filling(NamedTuple):
    """A column is filled only on one side, for this share of those with some decision there."""

    side: int
    share: float
    is_wide: bool
    """Whether that is too many for a rule. An audit then does without the column."""
    is_plain: bool
    """Whether neither chance nor a rule on a few values explains it. Only this stops training."""
    is_unlikely: bool
    """Whether luck would seldom put so many people on one side."""
    is_flag: bool


def _fillings(values: pd.Series, decisions: Indices, sides: Indices | Mask) -> Iterator[Filling]:
    """Each row's decision lies on side 0 or 1, and a side may have several decisions."""
    if values.dtype == "category":
        blanks = [text for text in values.cat.categories if fold(text) in MISSING + PERHAPS_MISSING]
        values = values.mask(values.isin(blanks))
    counts = crossed(levels_of(values, len(values)), decisions)
    is_upper = np.bincount(decisions, sides) > 0
    for side in (0, 1) if is_upper.any() and not is_upper.all() else ():
        own, others = counts[:, is_upper == side], counts[:, is_upper != side]
        blank = int(others.sum(axis=1).argmax())
        # A rare decision such as "purchased" may count as unfavourable, and have an interest rate.
        is_odd = 2 * others[blank] < others.sum(axis=0)
        if others[:, is_odd].sum() <= ODD_SHARE * others.sum():
            others = others[:, ~is_odd]
        filled = np.delete(own, blank, axis=0)
        people, kinds = filled.sum(axis=0), np.count_nonzero(filled.sum(axis=1))
        share = float((people / own.sum(axis=0))[people >= MIN_PEOPLE].max(initial=0))
        strays = 1 - others[blank].sum() / others.sum()
        if share and others.sum() >= MIN_PEOPLE and strays <= STRAY_SHARE * share:
            needed = AS_FLAG if kinds == 1 else BESIDE_PLACEHOLDER
            needed = BESIDE_BLANK if blank == 0 or names_result(str(values.name)) else needed
            chance = float((own.sum() / counts.sum()) ** people.sum())
            is_plain = chance < BY_CHANCE and (blank == 0 or kinds >= MIN_PEOPLE)
            yield Filling(
                side, share, share >= needed, bool(is_plain), chance < UNLIKELY, bool(kinds == 1)
            )


def tells_the_decision(values: pd.Series, favoured: Floats | Indices) -> bool:
    if len(np.unique(favoured)) < 2:
        return False
    counts = crossed(levels_of(values), favoured.astype(np.intp))
    return tells_a_class(counts, is_ordered=values.dtype.kind == "f")


def is_written_after(values: pd.Series, decisions: pd.Series, favoured: Floats) -> bool:
    """Judge an audit's column. `favoured` is 1 for the favourable ones among the decisions."""
    kinds, names = pd.factorize(decisions)
    fillings = _fillings(values, kinds, favoured > 0) if len(names) > 1 else ()
    # A knock-out rule fills a column for a few of the declined, but not for a few of the approved.
    if any(f.is_wide or (f.side and f.is_unlikely and not f.is_flag) for f in fillings):
        return True
    is_relabelling = names_result(str(values.name)) or values.nunique() <= len(names)
    return is_relabelling and values.dtype.kind != "f" and tells_the_decision(values, favoured)


def marks_some_approved(values: pd.Series, favoured: Floats) -> bool:
    """Such a flag may say that a loan was sold, or be a trait that always wins approval."""
    fillings = _fillings(values, pd.factorize(favoured)[0], favoured > 0)
    return any(f.side and f.is_unlikely for f in fillings)


def checked(
    entry: Entry, values: pd.Series, outcomes: Indices, label: Label, is_included: bool
) -> tuple[Entry, str | None]:
    """Judge a column for training. Give its entry, and perhaps a warning."""
    known = outcomes >= 0
    if entry.role != "feature" or len(np.unique(outcomes[known])) < 2:
        return entry, None
    if not is_included and (reason := _tells_of_past_decision(values, known)):
        return replace(entry, role="leak", reason=reason), (
            f"{entry.name} is left out, since it is {reason}. If you decline people by it, keep "
            "that rule, because the model cannot learn it."
        )
    values, outcomes, doubt = values[known], outcomes[known], None
    for filling in _fillings(values, outcomes, outcomes):
        if filling.is_plain and filling.is_wide and not is_included:
            return replace(entry, role="leak", reason=_filled(label, filling.side)), None
        doubt = f"is {_filled(label, filling.side)}" if filling.is_plain else doubt
    if tells_the_decision(values, outcomes):
        doubt = f"all but copies the label {label.name}"
    return entry, doubt and (
        f"{entry.name} {doubt}. If it is not known before the decision, the figures below "
        "will not hold for new people: exclude it and train again."
    )


def _tells_of_past_decision(values: pd.Series, known: Mask) -> str | None:
    """Such a column, like a loan's rate or a reason to decline, sets the declined people apart."""
    if known.all():
        return None
    levels = levels_of(values, len(values))
    if np.ptp(levels[known]) == 0 and np.sum(levels != levels[known][0]) >= MIN_PEOPLE:
        return "the same for everyone with an outcome"
    found = _fillings(values, known.astype(np.intp), known)
    is_filled = any(
        each.side and each.is_plain and each.share >= BESIDE_PLACEHOLDER for each in found
    )
    return "filled only for people with an outcome" if is_filled else None


def problems(entries: Collection[Entry], label: Label) -> Iterator[DataError]:
    for reason in (_filled(label, 0), _filled(label, 1)):
        if names := [repr(entry.name) for entry in entries if entry.reason == reason]:
            subject = (
                f"Each of the columns {', '.join(names)}" if names[1:] else f"The column {names[0]}"
            )
            yield DataError(
                f"{subject} is {reason}, so it was probably filled in after the outcome, and new "
                "people will not have it. Name it in the option exclude or, if it is known before "
                "the decision, in include."
            )


def _filled(label: Label, outcome: int) -> str:
    return f"filled only where {label.name} is {label.values[outcome]}"
