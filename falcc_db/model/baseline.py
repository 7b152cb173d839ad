"""What training remembers of its people, for monitoring and reasons. It holds nobody's row."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from falcc_exporters.arrays import Floats, Indices

Compared: TypeAlias = Literal["approved", "cutoff", "all"]
"""Whom reasons compare a person with: the approved, those just past the cut-off, or everyone."""


def just_below(value: float) -> float:
    """The edge that gives `value` a bin of its own. It is below the value in 32 bits too."""
    return float(np.nextafter(np.float32(value), np.float32(-np.inf)))


@dataclass(frozen=True)
class Distribution:
    """How one column's values were spread over bins.

    A number's bins end at `edges`, inclusive, and one more holds what lies above. Text and
    sensitive values get a bin for each of the column's first categories, and one for the rest.
    The last bin holds the missing values.
    """

    column: str
    edges: tuple[float, ...]
    shares: tuple[float, ...]
    slack: float = 0.0
    """Up to this much of the second bin's share may belong to the first."""


@dataclass(frozen=True)
class Averages:
    """One scorer on the people of a baseline."""

    unit: float
    """The size of a point, the whole number that reasons are counted in."""
    terms: tuple[float, ...]
    """The mean of each term's column."""
    splits: tuple[tuple[int, ...], ...]
    """For each tree and each of its `splits`, the mean points if all these people started there."""


@dataclass(frozen=True)
class ReasonBaseline:
    """The people whom reasons compare a person with, if `decision` is the favourable one."""

    decision: int
    scorers: tuple[Averages, ...]
    ordinary: tuple[tuple[str, float, float], ...] = ()
    """A column's name, the number below which it is low, and the number above which it is high."""
    incidental: tuple[str, ...] = ()
    """The codes of the slight factors that did not tell declined people from approved ones."""


@dataclass(frozen=True)
class RiskCurve:
    """How the outcomes in training departed from the model's probabilities, in log-odds.

    The departure is straight between the `knots`, which are log-odds of the probability. Each of
    the `groups` adds its own, and if the curve `is_tilted`, so do the columns.
    """

    is_tilted: bool
    knots: tuple[float, ...]
    groups: tuple[str, ...]
    shifts: tuple[float, ...]
    """The departure at each knot, and then that of each group."""
    errors: tuple[tuple[float, ...], ...]
    """Independent ways in which the `shifts` may be off, each by one standard error."""

    def terms(self, log_odds: Floats, group_of: Indices) -> Floats:
        """How much of each shift applies to each person. `group_of` is a position in `groups`."""
        nearness = [np.interp(log_odds, self.knots, each) for each in np.eye(len(self.knots))]
        return np.column_stack([*nearness, group_of[:, None] == np.arange(len(self.groups))])


@dataclass(frozen=True)
class Risks:
    """What outcomes to expect of a sound model.

    A fair probability is too high for some groups and too low for others, and a blind one gets
    there by giving some columns less than their due. So it cannot be taken at its word.
    """

    tilts: dict[str, tuple[float, ...]]
    """What some columns add to the log-odds, in each bin of their `Distribution`."""
    curves: tuple[RiskCurve, ...]
    """The last one that applies to a person counts, since it uses the most that is known."""


@dataclass(frozen=True)
class Baseline:
    """A share that would describe fewer than ten people is stored as 0."""

    regions: tuple[float, ...]
    groups: tuple[float, ...]
    decisions: tuple[float, ...]
    columns: tuple[Distribution, ...]
    for_reasons: tuple[ReasonBaseline, ...]
    """For the favourable decision, or for both if training was not told which that is."""
    risks: Risks | None = field(default=None, compare=False)
    """Formats 1 and 2 have none. They rest on the held-out rows, and a model is the same one
    whether or not it was measured on those."""
