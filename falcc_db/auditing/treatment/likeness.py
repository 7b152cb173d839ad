"""Compare the groups of one attribute with their reference, like with like."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.special import expit

from falcc_db.auditing.treatment.additive import Design, fit_additive
from falcc_db.auditing.treatment.cohort import Cohort
from falcc_db.auditing.treatment.expectations import SEED, expected
from falcc_db.auditing.treatment.pair import Pair, pair_up
from falcc_db.auditing.treatment.pockets import Pocket, find_pockets
from falcc_db.limits import MIN_PEOPLE
from falcc_exporters.arrays import Floats

MATTERS, MATTERS_IN_POCKET, TOO_UNSURE = 0.02, 0.1, 0.2
"""These gaps are in standard deviations of the decisions or scores. Where half the people are
approved, they come to 1, 5 and 10 points."""
LEAST_OVERLAP, DAMPING = 0.5, 0.15
OVERALL_SHARE = 0.4
"""The overall gap gets this share of a comparison's risk, and the pockets get the rest."""
REFERENCE_PER_PERSON, LEAST_REFERENCE = 8, 4_000
"""More people of the reference than this would only take longer."""


@dataclass(frozen=True)
class Comparison:
    group: str
    other: str
    pair: Pair
    gap: float
    low: float
    high: float
    verdict: str
    pockets: Sequence[Pocket]


class Likeness:
    """`people` are those of the reference and of the groups to compare."""

    def __init__(self, people: Cohort, design: Design, reference: str) -> None:
        self.people, self.design, self.reference = people, design, reference

    @cached_property
    def due(self) -> Floats:
        return self.expect()

    def expect(self) -> Floats:
        """What each person would be expected to get as one of the reference."""
        people, memberships = self.people, self.people.memberships(self.reference)
        design, unread = self.design.with_terms(memberships), memberships.shape[1]
        if people.is_decision:
            got, weights = people.got, people.weights_within
            return expit(expected(design, got, weights, is_chance=True, unread=unread))
        mean, spread = people.got.mean(), people.spread
        got, weights = (people.got - mean) / spread, people.weights_within
        return mean + spread * expected(design, got, weights, is_chance=False, unread=unread)

    @cached_property
    def added(self) -> Floats:
        """What each control adds for each person, in a linear regression that knows the group."""
        people, spread = self.people, self.people.spread or 1.0
        design = self.design.with_terms(people.memberships(self.reference))
        line = fit_additive(
            design, people.got / spread, people.weights_within, is_chance=False, damping=DAMPING
        )
        return spread * np.array([line.part(design, n) for n in range(people.controls.shape[1])])

    def compare(
        self, group: str, other: str, risk: float, confidence: float, with_pockets: bool
    ) -> Comparison:
        """`risk` is the chance of a false alarm that this comparison may take."""
        people = self.people
        in_group, in_other = people.of(group), people.of(other)
        wanted = max(REFERENCE_PER_PERSON * in_group.sum(), LEAST_REFERENCE)
        draws = np.random.default_rng(SEED).random(len(people.got))
        rows = in_group | (in_other & (draws * in_other.sum() < wanted))
        given = (in_group, people.got, self.due, people.weights_within)
        pair = pair_up(self.design.take(rows), *(each[rows] for each in given))
        (gap, error, size), spread = pair.gap(), self.people.spread
        if pair.overlap < LEAST_OVERLAP or size < MIN_PEOPLE / 2:
            return Comparison(group, other, pair, np.nan, np.nan, np.nan, "inconclusive", ())
        if self.people.is_decision:
            # As in Agresti and Caffo's interval, a few people who all got the same prove little.
            error = float(np.hypot(error, 1 / size))
        reach = stats.t.ppf((1 + confidence) / 2, size - 1) * error
        pockets: list[Pocket] = []
        if with_pockets:
            controls, least = self.people.controls[rows], MATTERS_IN_POCKET * spread
            pockets += find_pockets(pair, controls, risk * (1 - OVERALL_SHARE), least)
            risk *= OVERALL_SHARE
        is_real = pair.log_p_value(pair.got - pair.due, pair.has_like) < np.log(risk)
        if is_real and abs(gap) >= max(reach, MATTERS * spread):
            verdict = "fail"
        else:
            verdict = "pass" if abs(gap) + reach < TOO_UNSURE * spread else "inconclusive"
        return Comparison(group, other, pair, gap, gap - reach, gap + reach, verdict, pockets)
