"""One group beside its reference, with the controls held equal.

The gap is the doubly robust estimate for the group's own people (Chernozhukov et al., 2018). It is
right if either the decisions or the groups are modelled well, and its error is the product of the
two models' errors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_ndtr, logit

from falcc_db.auditing.treatment.additive import Design, fit_additive
from falcc_db.auditing.treatment.forecast import blend, expected
from falcc_db.limits import MIN_PEOPLE
from falcc_exporters.arrays import Floats, Mask

LOOSENESS = 10.0
"""In the last fit, the categories of a control may vary this many times as much as they seem to."""
TREE_ROWS = 10_000
"""Each group needs trees of its own, so these learn from no more rows than this."""
MOST_LIKELIER = 20.0
"""A person has no like in the reference if their controls are this much commoner in their group."""


class Gap(NamedTuple):
    estimate: float
    error: float
    people: float
    """How many people with equal weights the smaller side amounts to."""


@dataclass(frozen=True)
class Pair:
    """The people of a group and of its reference. The weights average 1 on each side."""

    in_group: Mask
    got: Floats
    due: Floats
    """What each person would be expected to get as one of the reference."""
    weights: Floats
    propensity: Floats
    """Each person's chance of being in the group, given the controls."""

    @cached_property
    def has_like(self) -> Mask:
        usual = logit(self.in_group.mean())
        return logit(self.propensity) - usual <= np.log(MOST_LIKELIER)

    @property
    def overlap(self) -> float:
        """The share of the group who have their like in the reference."""
        return float(np.average(self.has_like, weights=self.weights * self.in_group))

    def gap(self, among: Mask | bool = True) -> Gap:
        """How much more the group gets than like people of the reference do."""
        weights, surprise = self.weights * (self.has_like & among), self.got - self.due
        odds = self.propensity / (1 - self.propensity)
        sides = [weights * self.in_group, weights * ~self.in_group * odds]
        if not all(side.any() for side in sides):
            return Gap(np.nan, np.nan, 0.0)
        sides = [side / side.sum() for side in sides]
        means = [float(side @ surprise) for side in sides]
        sizes = [1 / float(side @ side) for side in sides]
        variance = sum(
            side**2 @ (surprise - mean) ** 2 * size / max(size - 1, 1)
            for side, mean, size in zip(sides, means, sizes, strict=True)
        )
        return Gap(means[0] - means[1], float(np.sqrt(variance)), min(sizes))

    def log_p_value(self, surprise: Floats, among: Mask) -> float:
        """Test these people for a gap. With only a few on either side, nothing is found."""
        if np.bincount(self.in_group[among], minlength=2).min() < MIN_PEOPLE:
            return 0.0
        return _log_p_value(
            surprise[among], self.in_group[among], self.propensity[among], self.weights[among]
        )


def pair_up(design: Design, in_group: Mask, got: Floats, due: Floats, weights: Floats) -> Pair:
    target = in_group.astype(float)
    log_odds = expected(design, target, weights, is_chance=True, tree_rows=TREE_ROWS)
    # With `due` in it, the propensity balances above all what bears on the decision.
    answers = np.column_stack([np.ones(len(due)), log_odds, (due - due.mean()) / (due.std() or 1)])
    start = answers @ blend(answers, target, weights, is_chance=True)
    # A model that predicts well leans to the mean, and so leaves each control a little unbalanced.
    # A last, looser fit on these very people takes that out.
    design = design.with_terms(answers[:, 2:])
    plain = fit_additive(design, target, weights, is_chance=True)
    loose = {position: LOOSENESS * each.var() for position, each in plain.effects.items()}
    rest = fit_additive(design, target, weights, is_chance=True, start=start, least_variance=loose)
    propensity = expit(start + rest.total(design))
    return Pair(in_group, got, due, weights, propensity.clip(1e-6, 1 - 1e-6))


def _log_p_value(surprise: Floats, in_group: Mask, propensity: Floats, weights: Floats) -> float:
    """Test whether the surprises go with the group, as if groups were dealt by their propensity.

    Each side is centred on these very people, so that a model which is off for all of them finds
    nothing. The saddlepoint approximation stays true far out in the tail, where a search ends up,
    and where a few surprises carry everything.
    """
    information = propensity * (1 - propensity)
    shift = weights @ (in_group - propensity) / (weights @ information)
    chance = expit(logit(propensity) + np.clip(shift, -2, 2))
    scores = weights * (surprise - np.average(surprise, weights=weights * information))
    spread = np.sqrt(scores**2 @ (chance * (1 - chance)))
    if not spread > 0:
        return 0.0
    scores = scores / spread * np.sign(scores @ (in_group - chance))
    observed, log_odds, untilted = scores @ in_group, logit(chance), np.log1p(-chance).sum()

    def exponent(tilt: float) -> float:
        return np.logaddexp(0, log_odds + tilt * scores).sum() + untilted - tilt * observed

    z = scores @ (in_group - chance)
    # The normal tail is as good near the centre, and where no one person matters.
    if z < 2 or z * np.abs(scores).max() < 0.1:
        return float(np.log(2) + log_ndtr(-z))
    found = minimize_scalar(exponent, bounds=(0, 5 * z), options={"xatol": 1e-3})
    tilted, root = expit(log_odds + found.x * scores), np.sqrt(-2 * found.fun)
    wald = max(found.x * np.sqrt(scores**2 @ (tilted * (1 - tilted))), root / 2)
    return float(np.log(2) + log_ndtr(-root - np.log(wald / root) / root))
