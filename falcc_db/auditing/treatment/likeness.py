"""Compare the groups of one attribute with their reference, like with like."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit

from falcc_db.auditing.treatment.cohort import Cohort
from falcc_db.auditing.treatment.forecast import SEED, expected
from falcc_db.auditing.treatment.pair import Pair, pair_up
from falcc_db.auditing.treatment.pockets import Pocket, find_pockets
from falcc_db.limits import MIN_PEOPLE
from falcc_exporters.arrays import Floats

MATTERS, MATTERS_IN_POCKET, TOO_UNSURE = 0.02, 0.1, 0.2
"""These gaps are in standard deviations of the decisions or scores. Where half the people are
approved, they come to 1, 5 and 10 points."""
LEAST_OVERLAP = 0.5
OVERALL_SHARE = 0.4
"""The overall gap gets this share of a comparison's risk, and the pockets get the rest."""
REFERENCE_PER_PERSON, LEAST_REFERENCE = 8, 4_000
"""More people of the reference than this would only take longer."""


class LikeForLike(NamedTuple):
    pair: Pair
    gap: float = np.nan
    reach: float = np.nan
    """The gap's interval reaches this far on either side."""
    verdict: str = "inconclusive"
    pockets: Sequence[Pocket] = ()


def due_to(people: Cohort) -> Floats:
    """What each person would be expected to get as one of the reference."""
    is_chance, unread = people.is_decision, len(people.compared)
    mean, spread = (0, 1) if is_chance else (people.got.mean(), people.spread)
    got, weights = (people.got - mean) / spread, people.weights_within
    due = expected(people.with_groups, got, weights, is_chance=is_chance, unread=unread)
    return expit(due) if is_chance else mean + spread * due


def compare(
    people: Cohort,
    due: Floats,
    group: str,
    other: str,
    risk: float,
    confidence: float,
    with_pockets: bool,
) -> LikeForLike:
    """`risk` is the chance of a false alarm that this comparison may take."""
    in_group, in_other = people.of(group), people.of(other)
    wanted = max(REFERENCE_PER_PERSON * in_group.sum(), LEAST_REFERENCE)
    draws = np.random.default_rng(SEED).random(len(people.got))
    rows = in_group | (in_other & (draws * in_other.sum() < wanted))
    given = (in_group, people.got, due, people.weights_within)
    pair = pair_up(people.design.take(rows), *(each[rows] for each in given))
    (gap, error, size), spread = pair.gap(), people.spread
    if pair.overlap < LEAST_OVERLAP or size < MIN_PEOPLE / 2:
        return LikeForLike(pair)
    if people.is_decision:
        # As in Agresti and Caffo's interval, a few people who all got the same prove little.
        error = float(np.hypot(error, 1 / size))
    reach = stats.t.ppf((1 + confidence) / 2, size - 1) * error
    pockets: list[Pocket] = []
    if with_pockets:
        controls, least = people.controls[rows], MATTERS_IN_POCKET * spread
        pockets += find_pockets(pair, controls, risk * (1 - OVERALL_SHARE), least)
        risk *= OVERALL_SHARE
    is_real = pair.log_p_value(pair.got - pair.due, pair.has_like) < np.log(risk)
    if is_real and abs(gap) >= max(reach, MATTERS * spread):
        verdict = "fail"
    else:
        verdict = "pass" if abs(gap) + reach < TOO_UNSURE * spread else "inconclusive"
    return LikeForLike(pair, gap, reach, verdict, pockets)
