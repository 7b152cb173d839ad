"""Settle how a model meets `min_impact_ratio`: surely if asked, and by default if it is cheap."""

from dataclasses import dataclass, replace

import numpy as np

from falcc_db.display import rounded_down
from falcc_db.errors import OptionError
from falcc_db.model.summary import Figures
from falcc_db.options.audit import FOUR_FIFTHS
from falcc_db.training.evaluation.holdout import impact_ratio
from falcc_db.training.evaluation.validation import Validation
from falcc_db.training.learners.learner import Fit, Learner
from falcc_db.training.operating_point import MIN_ROWS_FOR_RATIO, effective_people, turned
from falcc_db.training.selection.goal import Goal

AFFORDABLE_LOSS = 0.01
FRESH_ROWS_MARGIN = 0.01
ERRORS_IF_ASKED = 2.0
"""A floor that is asked for must survive two draws: that of the training rows, and the next one.

The held-out rows cannot show the first, since they are often the training rows, fold by fold.
"""
CAUTIONS_IF_ASKED = (1.0, 2.5, 10.0)
"""Ever wider margins above the floor are tried, until the held-out rows meet it."""
CAUTIONS_BY_DEFAULT = (1.0, 0.25)
"""Ever narrower margins are tried, until the floor is affordable."""


@dataclass(frozen=True)
class Floor:
    ratio: float = 0.0
    caution: float = 0.0
    errors: float = 1.0
    """The floor leaves room for this many standard errors of each rate."""

    def goal_of(self, learner: Learner) -> Goal:
        if not self.ratio:
            return learner.goal
        goal, sample, (low, high) = learner.goal, learner.sample, learner.goal.rate_bounds
        rate = sample.outcome_rate if (low, high) == (0, 1) else (low + high) / 2
        rate = float(np.clip(turned(rate, goal.favorable), 1e-3, 1))
        by_chance = self.errors * np.sqrt((1 - rate) / rate / effective_people(sample))
        # With margins of (1 - ratio) / (1 + ratio), only exactly equal rates would do.
        widest = 0.85 * (1 - self.ratio) / (1 + self.ratio)
        margins = np.minimum(self.caution * (FRESH_ROWS_MARGIN + by_chance), widest)
        return replace(goal, impact_floor=self.ratio, impact_margins=tuple(margins.tolist()))


@dataclass(frozen=True)
class Settlement:
    floor: Floor
    fits: list[Fit]
    rejected: tuple[Figures, ...] = ()
    price: str | None = None
    """If the default floor was not applied, this sentence says what it would take."""


def settle_floor(validation: Validation) -> Settlement:
    options = validation.options
    if options.asked_floor:
        return _meet(validation, options.asked_floor)
    plain = Settlement(Floor(), validation.learn(Floor().goal_of))
    applies = validation.favorable is not None and options.metric == "demographic_parity"
    if options.min_impact_ratio == "auto" and applies and not options.is_plain:
        return _meet_if_affordable(validation, plain)
    return plain


def _meet(validation: Validation, ratio: float) -> Settlement:
    rejected: list[Figures] = []
    for attempt, caution in enumerate(CAUTIONS_IF_ASKED, start=1):
        floor = Floor(ratio, caution, ERRORS_IF_ASKED)
        fits = validation.learn(floor.goal_of)
        figures = validation.measure(f"attempt {attempt} at the floor", fits)
        if figures.impact_ratio is None:
            raise OptionError(
                f"min_impact_ratio cannot be checked: it needs two groups with "
                f"{MIN_ROWS_FOR_RATIO} rows each, and some favourable decisions. "
                "Train on more rows, or drop the option."
            )
        if figures.impact_ratio >= ratio:
            return Settlement(floor, fits, tuple(rejected))
        rejected.append(figures)
    best = max(rejected, key=lambda figures: figures.impact_ratio or 0)
    freer = "allow_proxies" if validation.options.avoids_proxies else "blind=False"
    raise OptionError(
        f"min_impact_ratio={ratio} cannot be met{_how(validation)}. The best ratio on "
        f"{len(validation.holdout.sample):,} held-out rows is "
        f"{rounded_down(best.impact_ratio or 0)}, at an accuracy of "
        f"{best.accuracy:.1%}. Ask for that, combine the smallest groups, allow more with "
        f"max_rate_shift or {freer}, or train on more rows."
    )


def _how(validation: Validation) -> str:
    return " without proxies" if validation.options.avoids_proxies else ""


def _meet_if_affordable(validation: Validation, plain: Settlement) -> Settlement:
    """The price is measured on the training rows, whose soft labels make it far less noisy."""
    (learner,), (without,) = validation.learners, plain.fits
    favorable, sample = validation.favorable or 0, learner.assessed

    def ratio_of(fit: Fit) -> float:
        return impact_ratio(fit.decisions, sample, favorable, sample.weights)

    if np.isnan(ratio_of(without)):
        return plain
    tried = []
    for caution in CAUTIONS_BY_DEFAULT:
        floor = Floor(FOUR_FIFTHS, caution)
        goal = floor.goal_of(learner)
        if learner.objective(goal).meets_floor(without.decisions):
            return replace(plain, floor=floor)
        fit = learner.learn(goal)
        price = learner.loss(fit) - learner.loss(without)
        if ratio_of(fit) >= FOUR_FIFTHS and price <= AFFORDABLE_LOSS:
            return Settlement(floor, [fit], (validation.measure("with no floor", plain.fits),))
        tried.append((fit, price))
    # A floor that is asked for keeps a wider margin than the first of these, so it costs more.
    fit, price = tried[0]
    before = validation.measure("", plain.fits)
    after = validation.measure(f"with a floor of {FOUR_FIFTHS}", [fit])
    sentence = f"Training could not raise it to 0.8{_how(validation)} within the other options."
    if ratio_of(fit) >= FOUR_FIFTHS:
        sentence = (
            f"min_impact_ratio={FOUR_FIFTHS} would meet the rule at a cost of at least "
            f"{100 * price:.1f} points of loss. Even a narrower margin takes accuracy from "
            f"{before.accuracy:.1%} to {after.accuracy:.1%}, and local bias from "
            f"{before.local_bias or 0:.1%} to {after.local_bias or 0:.1%}."
        )
    return replace(plain, rejected=(after,), price=sentence)
