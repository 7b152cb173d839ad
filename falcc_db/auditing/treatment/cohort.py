"""The sampled people of one attribute, among whom like is compared with like."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from falcc_db.auditing.treatment.additive import Design, fit_additive
from falcc_exporters.arrays import Floats, Mask

DAMPING = 0.15
MOST_PAIRS = 25


@dataclass(frozen=True)
class Cohort:
    """These are the people of the `reference`, and of the groups that are `compared` with it."""

    reference: str
    compared: Sequence[str]
    controls: pd.DataFrame
    """A control holds floats, with NaN for a missing one, or else categories."""
    design: Design
    groups: pd.Series
    """The name of each person's group by one attribute."""
    got: Floats
    """This is 1 for the favourable decision and 0 for another, or else the score."""
    weights: Floats

    def of(self, group: str) -> Mask:
        return self.groups.isin([group]).to_numpy()

    @property
    def is_decision(self) -> bool:
        return bool(np.isin(self.got, (0, 1)).all())

    @property
    def spread(self) -> float:
        """The standard deviation of what they got."""
        return float(np.sqrt(np.cov(self.got, aweights=self.weights, ddof=0)))

    @cached_property
    def weights_within(self) -> Floats:
        """The weights with a mean of 1 in each group, however fully the group was sampled."""
        weights = pd.Series(self.weights, self.groups.index)
        return (weights / weights.groupby(self.groups).transform("mean")).to_numpy()

    @property
    def with_groups(self) -> Design:
        """The design, with a last term of 0 and 1 for each group but the reference."""
        return self.design.with_terms(np.column_stack([*map(self.of, sorted(self.compared))]))

    @cached_property
    def added(self) -> Floats:
        """What each control adds for each person, in a linear regression that knows the group."""
        design, got = self.with_groups, self.got / self.spread
        line = fit_additive(design, got, self.weights_within, is_chance=False, damping=DAMPING)
        return self.spread * np.array([line.part(design, n) for n in range(self.controls.shape[1])])

    def matched_pairs(self, group: str, due: Floats) -> Iterator[tuple[int, int]]:
        """Yield the positions of a declined person and an approved one of the reference.

        The best qualified come first. Two people are close if each control adds about as much for
        both, and as much is `due` to both. Nobody is a match twice.
        """
        declined = np.flatnonzero(self.of(group) & (self.got == 0))
        approved = np.flatnonzero(self.of(self.reference) & (self.got == 1))
        points = np.column_stack([*self.added, due])
        declined = declined[np.argsort(-due[declined], kind="stable")]
        for person in declined[: min(MOST_PAIRS, len(approved))]:
            nearest = np.abs(points[approved] - points[person]).sum(axis=1).argmin()
            yield int(person), int(approved[nearest])
            approved = np.delete(approved, nearest)
