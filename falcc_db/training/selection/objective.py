"""What training minimises: error plus bias, averaged over several partitions of the rows.

It reads decisions only through tallies, the true and false positives of each cell and group. That
lets one formula serve both gradient descent on soft decisions and a search over hard ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from falcc_db import metrics
from falcc_db.metrics import Metric, Rate
from falcc_db.training.data.sample import Sample
from falcc_db.training.selection.matrices import indicators
from falcc_exporters.arrays import Floats, Indices

TEMPERATURE = 0.07
"""How softly a gain in accuracy turns into a decision."""
MAX_BIAS_WEIGHT = 20.0
SMOOTHING = 0.004
"""Gaps much smaller than this are not worth closing. It also rounds the corner of |gap|."""
IMPACT_STIFFNESS = 10.0
TINY = 1e-3


@dataclass(frozen=True)
class Goal:
    metric: Metric
    accuracy_weight: float
    favorable: int | None = None
    rate_bounds: tuple[float, float] = (0.0, 1.0)
    """Bounds on the share of rows that get the label's second value."""
    impact_floor: float = 0.0

    @property
    def bias_weight(self) -> float:
        """The paper's loss divided by its weight on accuracy."""
        return (1 - self.accuracy_weight) / max(self.accuracy_weight, 1 / (1 + MAX_BIAS_WEIGHT))


class Cells:
    """The rows cut by partition and group. Cell 0 is the whole table.

    `partitions` pairs each row's part with that partition's weight in the bias. `outcomes` may be
    probabilities. `caution` scales the sampling variance that is added to each squared gap, so that
    a gap in a small cell counts as the uncertain estimate that it is.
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
        self.usual = self.tally(expit((outcomes - 0.5) / TEMPERATURE))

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
        self._usual = cells.usual[chosen]
        self._weights = cells.weights[chosen][:, None]
        self._sizes = self._totals.sum(axis=-1)
        self._everyone = self._sizes[0].sum()

    def loss_and_slopes(self, tallies: Floats) -> tuple[Floats, Floats]:
        """Bounds count through a smooth penalty, which lets them be passed by a little."""
        loss, slopes = self._error_and_bias(tallies)
        positives = tallies[0].sum(axis=-1)
        low, high = self.goal.rate_bounds
        stiffness = (1 + self.goal.bias_weight) * 3 / max(high - low, 0.02)
        excess = self._rate_excess(positives)
        loss = loss + stiffness * excess**2
        slopes[0] += 2 * stiffness * excess / self._everyone
        if self.goal.impact_floor:
            rates, shortfalls = self._impact(positives)
            top = rates.argmax()
            by_rate = -2 * IMPACT_STIFFNESS * shortfalls / rates[top]
            by_rate[top] -= by_rate @ rates / rates[top]
            direction = 1 if self.goal.favorable else -1
            slopes[0, :-1] += (direction * by_rate / (self._sizes[0, :-1] + TINY))[:, None]
            loss = loss + IMPACT_STIFFNESS * shortfalls @ shortfalls
        return loss, slopes

    def strict_loss(self, tallies: Floats) -> Floats:
        """Passing a bound at all costs more than it can gain."""
        positives = tallies[..., 0, :, :].sum(axis=-1)
        excess = np.abs(self._rate_excess(positives))
        if self.goal.impact_floor:
            excess = excess + self._impact(positives)[1].sum(axis=-1)
        return self._error_and_bias(tallies)[0] + 20 * (1 + self.goal.bias_weight) * excess

    def _rate_excess(self, positives: Floats) -> Floats:
        rate = positives.sum(axis=-1) / self._everyone
        return rate - np.clip(rate, *self.goal.rate_bounds)

    def _impact(self, positives: Floats) -> tuple[Floats, Floats]:
        """Each assessed group's favourable rate, and how far its ratio is below the floor."""
        rates = (positives / (self._sizes[0] + TINY))[..., :-1]
        rates = (rates if self.goal.favorable else 1 - rates) + 1e-9
        ratios = rates / rates.max(axis=-1, keepdims=True)
        return rates, np.maximum(self.goal.impact_floor - ratios, 0)

    def _error_and_bias(self, tallies: Floats) -> tuple[Floats, Floats]:
        rates = metrics.compared_rates(self.goal.metric, self.goal.favorable)
        terms = [self._gaps(rate, tallies) for rate in rates] or [self._inconsistency(tallies)]
        weight = self.goal.bias_weight / len(terms)
        slopes = weight * np.sum([slopes for _, slopes in terms], axis=0)
        error_slopes = np.array([-1.0, 1.0]) / self._everyone
        slopes[..., 0, :, :] += error_slopes
        error = tallies[..., 0, :, :].sum(axis=-2) @ error_slopes
        return error + weight * sum(value for value, _ in terms), slopes

    def _gaps(self, rate: Rate, tallies: Floats) -> tuple[Floats, Floats]:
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
        gaps = (above - overall * below) / (below + TINY)
        spread = np.sqrt(gaps**2 + noise + SMOOTHING**2)

        by_above = weights * gaps / spread / (below + TINY)
        by_overall = -(by_above * below).sum(axis=-1, keepdims=True) / below_all
        by_below = -by_above * (overall + gaps) - by_overall * overall
        slopes = (by_above + by_overall)[..., None] * linear.above_slope
        slopes += by_below[..., None] * linear.below_slope
        return (weights * spread).sum(axis=(-2, -1)), slopes

    def _inconsistency(self, tallies: Floats) -> tuple[Floats, Floats]:
        sizes = self._sizes.sum(axis=-1, keepdims=True) + TINY
        rates = tallies.sum(axis=(-2, -1))[..., None] / sizes
        slopes = (self._weights * (2 - 4 * rates) / sizes)[..., None] * np.ones_like(tallies)
        return (self._weights * 2 * rates * (1 - rates)).sum(axis=(-2, -1)), slopes
