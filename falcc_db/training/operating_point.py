"""Turn the user's options into a Goal, which says where to decide and which limits to keep."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from falcc_db.training.data.sample import Sample
from falcc_db.training.options import Options
from falcc_db.training.selection.goal import Goal
from falcc_exporters.arrays import Floats, Mask

Share = TypeVar("Share", float, Floats)
USUAL_RATE_SHIFT = 0.25
RATE_TOLERANCE = 0.01
"""A fixed rate may be missed by this fraction of the rarer decision's share."""
NEAR_ENOUGH = 0.005
"""A score is coarse if no cut-off comes this near to a fixed rate."""
MIN_ROWS_FOR_RATIO = 30


@dataclass(frozen=True)
class Forecast:
    """Ours is compared with this model on the training rows. It pays no regard to fairness."""

    chances: Floats
    """These are its out-of-fold probabilities of the label's second value."""
    own_decisions: Mask | None = None
    """If it is a model of the user's, it makes these decisions as it was given."""

    def kept_decisions(self, options: Options) -> Mask | None:
        """A model of the user's is compared at its own cut-off, unless the options set one."""
        return None if options.cost_ratio or options.approval_rate else self.own_decisions


def cost_threshold(options: Options, favorable: int | None) -> float:
    """Give the probability of the label's second value at which both errors cost the same."""
    ratio = options.cost_ratio or 1.0
    return ratio / (1 + ratio) if favorable else 1 / (1 + ratio)


def turned(share: Share, favorable: int | None) -> Share:
    """Turn a share of the label's second value into one of the favourable value, or the reverse."""
    return share if favorable else 1 - share


def select_share(scores: Floats, weights: Floats, share: float) -> Floats:
    """Give 1 to the highest scores, up to this share. Tied rows split what is left evenly."""
    _, tied = np.unique(-scores, return_inverse=True)
    sizes = np.bincount(tied, weights)
    return np.clip((share * sizes.sum() - sizes.cumsum() + sizes) / sizes, 0, 1)[tied]


def decide_by_forecast(
    forecast: Forecast, sample: Sample, options: Options, favorable: int | None
) -> Floats:
    """Give the forecast's decisions at the operating point that the options ask for."""
    if rate := options.approval_rate:
        return select_share(forecast.chances, sample.weights, turned(rate, favorable))
    if (own := forecast.kept_decisions(options)) is not None:
        return own.astype(float)
    return (forecast.chances > cost_threshold(options, favorable)).astype(float)


def make_goal(forecast: Forecast, sample: Sample, options: Options) -> Goal:
    favorable = None if options.favorable is None else sample.label.index_of(options.favorable)
    decisions = decide_by_forecast(forecast, sample, options, favorable)
    rate, threshold = sample.mean(decisions), cost_threshold(options, favorable)
    is_fixed = options.approval_rate or forecast.kept_decisions(options) is not None
    if is_fixed:
        threshold = sample.quantile(forecast.chances, 1 - rate)
    shift = options.max_rate_shift
    if options.approval_rate or shift == "auto":
        shift = RATE_TOLERANCE if is_fixed else USUAL_RATE_SHIFT
    bounds = (0.0, 1.0)
    if shift is not None:
        bounds = (rate - shift * min(rate, 1 - rate), rate + shift * min(rate, 1 - rate))
    has_least = favorable is not None and not options.is_plain
    least = _least_rates(turned(decisions, favorable), sample) if has_least else ()
    return Goal(
        options.metric, options.accuracy_weight, favorable, bounds, threshold, least_rates=least
    )


def _least_rates(favoured: Floats, sample: Sample) -> tuple[float, ...]:
    """No group may fare worse than the worst-off one does under the forecast.

    The bound lies a little above that, so that it also holds on fresh rows.
    """
    rates, people = sample.rates_by_group(favoured, sample.weights), effective_people(sample)
    is_measured = is_large_enough(sample, or_unknown=True)
    if not is_measured.any():
        return ()
    lowest, overall = rates[is_measured].min(), sample.mean(favoured)
    margins = np.minimum(2 * np.sqrt(lowest * (1 - lowest) / people), max(overall - lowest, 0) / 2)
    return tuple(((lowest + margins) * is_measured).tolist())


def within_reach(goal: Goal, sample: Sample, scores: Floats) -> Goal:
    """Allow any rate that is as near to the fixed one as a cut-off for everyone can come.

    Otherwise a coarse score, such as a grade, would reach the rate by favouring some group.
    `scores` has a row for each scorer.
    """
    rate = sum(goal.rate_bounds) / 2
    cuts = (select_share(each, sample.weights, rate) > 0.5 for each in scores)
    nearest = min(cuts, key=lambda decisions: abs(sample.mean(decisions) - rate))
    if (miss := abs(sample.mean(nearest) - rate)) <= NEAR_ENOUGH:
        return goal
    rates = sample.rates_by_group(nearest == goal.favorable, sample.weights)
    lowest = rates[is_large_enough(sample)].min(initial=1)
    reach, least = miss + NEAR_ENOUGH, tuple(min(each, lowest) for each in goal.least_rates)
    return replace(goal, rate_bounds=(rate - reach, rate + reach), least_rates=least)


def is_large_enough(sample: Sample, *, or_unknown: bool = False) -> Mask:
    """For each assessed group, tell whether its rate can be compared with the others'.

    People whose group is not known are no group to compare with, as in an audit.
    """
    is_known = np.array([or_unknown or None not in key for key in sample.groups.keys], bool)
    return is_known & (sample.group_sizes[:-1] >= MIN_ROWS_FOR_RATIO)


def effective_people(sample: Sample) -> Floats:
    """Tell how many evenly weighted people would be as informative as each assessed group."""
    pairs = sample.person_of * sample.group_count + sample.group_of
    people, rows_of = np.unique(pairs, return_inverse=True)
    weights = np.bincount(rows_of, sample.weights)
    sums, squares = (
        np.bincount(people % sample.group_count, weights**power, sample.group_count)[:-1]
        for power in (1, 2)
    )
    return np.maximum(sums**2 / np.maximum(squares, 1e-12), 1)
