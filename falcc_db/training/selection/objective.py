"""What training minimises: error plus bias, averaged over several partitions of the rows.

It reads decisions only through tallies, the true and false positives of each cell and group. That
lets one formula serve both gradient descent on soft decisions and a search over hard ones.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from falcc_db import metrics
from falcc_db.metrics import Rate
from falcc_db.training.data.sample import Sample
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.matrices import indicators
from falcc_exporters.arrays import Floats, Indices

SMOOTHING = 0.004
"""A disparity much smaller than this is not worth closing. It also makes the loss smooth."""
IMPACT_STIFFNESS = 20.0
TINY = 1e-3


class Cells:
    """The rows cut by partition and group. Cell 0 is the whole table.

    `partitions` pairs each row's part with that partition's weight in the bias. `outcomes` may be
    probabilities. `caution` scales the sampling variance that is added to each squared disparity,
    so that one in a small cell counts as the uncertain estimate that it is.
    """

    def __init__(
        self,
        sample: Sample,
        outcomes: Floats,
        partitions: Sequence[tuple[Indices, float]],
        caution: float,
    ) -> None:
        self.sample, self.caution = sample, caution
        self.outcomes = np.column_stack([outcomes, 1 - outcomes])
        sizes = [np.bincount(parts, sample.weights) for parts, _ in partitions]
        starts = np.cumsum([0, *map(len, sizes)])
        codes = np.column_stack([parts for parts, _ in partitions]) + starts[:-1]
        codes = codes * sample.group_count + sample.group_of[:, None]
        self.shape = (int(starts[-1]), sample.group_count)
        self.members = indicators(codes, self.shape[0] * self.shape[1], sample.weights)
        self.people = np.bincount(codes.ravel(), minlength=self.members.shape[1]).reshape(
            self.shape
        )
        self.weights = np.concatenate(
            [
                size / size.sum() * weight
                for size, (_, weight) in zip(sizes, partitions, strict=True)
            ]
        )
        self.totals = self.tally(np.ones(len(sample)))
        self._usual: dict[float, Floats] = {}

    def usual(self, goal: Goal) -> Floats:
        """The tallies of the softened decisions that accuracy alone would make."""
        if goal.threshold not in self._usual:
            gains = (self.outcomes[:, 0] - goal.threshold) / goal.temperature
            self._usual[goal.threshold] = self.tally(expit(gains))
        return self._usual[goal.threshold]

    def tally(self, decisions: Floats) -> Floats:
        return (self.members.T @ (decisions[:, None] * self.outcomes)).reshape(*self.shape, 2)

    def per_row(self, slopes: Floats) -> Floats:
        """Turn slopes by tally into slopes by each row's decision."""
        return np.einsum("ij,ij->i", self.members @ slopes.reshape(-1, 2), self.outcomes)


class _LinearRate:
    """A Rate as a function of tallies, in some cells."""

    def __init__(self, rate: Rate, totals: Floats) -> None:
        # False negatives and true negatives are the totals less the tallies.
        self.above_slope = rate.numerator[:2] - rate.numerator[2:]
        self.below_slope = rate.denominator[:2] - rate.denominator[2:]
        self._above, self._below = totals @ rate.numerator[2:], totals @ rate.denominator[2:]

    def parts(self, tallies: Floats) -> tuple[Floats, Floats]:
        return self._above + tallies @ self.above_slope, self._below + tallies @ self.below_slope


class Objective:
    """The loss in the cells `chosen`, which start with cell 0.

    Each term gives its value and its slopes by tally. Tallies may have leading axes.
    """

    def __init__(self, cells: Cells, goal: Goal, chosen: Indices | slice = slice(None)) -> None:
        self.cells, self.goal = cells, goal
        self._totals, self._people = cells.totals[chosen], cells.people[chosen]
        self._usual = cells.usual(goal)[chosen]
        self._weights = cells.weights[chosen][:, None]
        self._sizes = self._totals.sum(axis=-1)
        self._everyone = self._sizes[0].sum()
        usual = float(np.clip(self._usual[0].sum() / self._everyone, *goal.rate_bounds))
        self._usual_favorable = max(usual if goal.favorable else 1 - usual, TINY)
        self._usual_rarer = max(min(usual, 1 - usual), TINY)
        self._least_rates = np.maximum(goal.least_rates or 0.0, 1e-9)

    def loss_and_slopes(self, tallies: Floats) -> tuple[Floats, Floats]:
        """The floor and the least rates count through a smooth penalty, so they may be missed."""
        loss, slopes = self.error_and_bias(tallies)
        positives = tallies[0].sum(axis=-1)
        if self.goal.impact_floor or self.goal.least_rates:
            rates, margins = self._favorable_rates(positives), np.array(self.goal.impact_margins)
            of_ratio, of_rate = self._shortfalls(rates)
            highs = rates * (1 + margins)
            top = highs.argmax()
            # Meeting a ratio costs more, the more people it concerns.
            stiffness = IMPACT_STIFFNESS * self._usual_favorable
            by_rate = -of_ratio * (1 - margins) / highs[top]
            by_rate[top] -= by_rate @ rates / rates[top]
            by_rate -= of_rate / self._least_rates
            by_rate *= 2 * stiffness * (1 if self.goal.favorable else -1)
            slopes[0, :-1] += (by_rate / (self._sizes[0, :-1] + TINY))[:, None]
            loss = loss + stiffness * (of_ratio @ of_ratio + of_rate @ of_rate)
        return loss, slopes

    def strict_loss(self, tallies: Floats) -> Floats:
        """Give the loss of hard decisions, where passing a bound costs more than it can gain."""
        positives = tallies[..., 0, :, :].sum(axis=-1)
        excess = np.abs(self._rate_excess(positives)) / (2 * self._usual_rarer)
        if self.goal.impact_floor or self.goal.least_rates:
            of_ratio, of_rate = self._shortfalls(self._favorable_rates(positives))
            excess = excess + (of_ratio + of_rate).sum(axis=-1)
        return self.error_and_bias(tallies)[0] + 20 * (1 + self.goal.bias_weight) * excess

    def meets_floor(self, decisions: Floats) -> bool:
        rates = self._favorable_rates(self.cells.tally(decisions)[0].sum(axis=-1))
        return not self._shortfalls(rates)[0].any()

    def _rate_excess(self, positives: Floats) -> Floats:
        rate = positives.sum(axis=-1) / self._everyone
        return rate - np.clip(rate, *self.goal.rate_bounds)

    def _favorable_rates(self, positives: Floats) -> Floats:
        rates = (positives / (self._sizes[0] + TINY))[..., :-1]
        is_present = self._people[0, :-1] > 0
        return (rates if self.goal.favorable else 1 - rates) * is_present + 1e-9

    def _shortfalls(self, rates: Floats) -> tuple[Floats, Floats]:
        """By what fraction each assessed group misses the impact floor, and its least rate."""
        margins, is_present = np.array(self.goal.impact_margins), self._people[0, :-1] > 0
        ratios = rates * (1 - margins) / (rates * (1 + margins)).max(axis=-1, keepdims=True)
        of_ratio = np.maximum(self.goal.impact_floor - ratios, 0)
        return of_ratio * is_present, np.maximum(1 - rates / self._least_rates, 0) * is_present

    def error_and_bias(self, tallies: Floats) -> tuple[Floats, Floats]:
        """The loss with no regard to any bound. The two errors weigh as the threshold implies."""
        bias, slopes = self.bias_and_slopes(tallies)
        threshold = self.goal.threshold
        error_slopes = 2 * np.array([threshold - 1, threshold]) / self._everyone
        slopes[..., 0, :, :] += error_slopes
        return tallies[..., 0, :, :].sum(axis=-2) @ error_slopes + bias, slopes

    def bias_and_slopes(self, tallies: Floats) -> tuple[Floats, Floats]:
        rates = metrics.compared_rates(self.goal.metric, self.goal.favorable)
        terms = [self._disparities(rate, tallies) for rate in rates] or [
            self._inconsistency(tallies)
        ]
        weight = self.goal.bias_weight / len(terms)
        values, slopes = zip(*terms, strict=True)
        return weight * np.sum(values, axis=0), weight * np.sum(slopes, axis=0)

    def _disparities(self, rate: Rate, tallies: Floats) -> tuple[Floats, Floats]:
        linear = _LinearRate(rate, self._totals)
        counted = linear.parts(self._totals / 2)[1] * self._people / (self._sizes + TINY)
        is_compared = counted > 0.5
        is_compared[:, -1] = False
        weights = self._weights * is_compared / np.maximum(is_compared.sum(axis=1)[:, None], 1)
        rarity = 1 / np.maximum(counted, 1) - 1 / np.maximum(counted.sum(axis=1)[:, None], 1)
        # At the rate that accuracy alone would give. At the model's own, noise would count as a
        # bias that approving almost nobody removes.
        usual_above, usual_below = (
            part.sum(axis=-1, keepdims=True) for part in linear.parts(self._usual)
        )
        usual = usual_above / (usual_below + TINY)
        noise = self.cells.caution * rarity * np.maximum(usual * (1 - usual), 0)

        above, below = linear.parts(tallies)
        below_all = below.sum(axis=-1, keepdims=True) + TINY
        overall = above.sum(axis=-1, keepdims=True) / below_all
        distances = (above - overall * below) / (below + TINY)
        spread = np.sqrt(distances**2 + noise + SMOOTHING**2)

        by_above = weights * distances / spread / (below + TINY)
        by_overall = -(by_above * below).sum(axis=-1, keepdims=True) / below_all
        by_below = -by_above * (overall + distances) - by_overall * overall
        slopes = (by_above + by_overall)[..., None] * linear.above_slope
        slopes += by_below[..., None] * linear.below_slope
        return (weights * spread).sum(axis=(-2, -1)), slopes

    def _inconsistency(self, tallies: Floats) -> tuple[Floats, Floats]:
        sizes = self._sizes.sum(axis=-1, keepdims=True) + TINY
        rates = tallies.sum(axis=(-2, -1))[..., None] / sizes
        slopes = (self._weights * (2 - 4 * rates) / sizes)[..., None] * np.ones_like(tallies)
        return (self._weights * 2 * rates * (1 - rates)).sum(axis=(-2, -1)), slopes
