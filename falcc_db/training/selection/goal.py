"""What a model is trained for: the balance of error and bias, and the limits that it must keep."""

from dataclasses import dataclass

import numpy as np

from falcc_db.metrics import Metric

TEMPERATURE = 0.07
"""How softly a gain in accuracy turns into a decision."""
MAX_BIAS_WEIGHT = 20.0
MOST_LOPSIDED = 0.98


@dataclass(frozen=True)
class Goal:
    metric: Metric
    accuracy_weight: float
    favorable: int | None = None
    rate_bounds: tuple[float, float] = (0.0, 1.0)
    """Bounds on the share of rows that get the label's second value."""
    threshold: float = 0.5
    """The probability of the second value at which the two decisions cost the same."""
    impact_floor: float = 0.0
    impact_margins: tuple[float, ...] | float = 0.0
    """For each group, the fraction by which its favourable rate may differ on fresh rows.

    The floor is to hold even if every rate moves that far in the worst direction.
    """
    least_rates: tuple[float, ...] = ()
    """For each group, the lowest favourable rate that it may get."""

    @property
    def bias_weight(self) -> float:
        """The weight of bias in the paper's loss, divided by the weight of accuracy."""
        return (1 - self.accuracy_weight) / max(self.accuracy_weight, 1 / (1 + MAX_BIAS_WEIGHT))

    @property
    def temperature(self) -> float:
        """It shrinks with a lopsided threshold, so that decisions stay as sharp in log-odds."""
        threshold = float(np.clip(self.threshold, 1 - MOST_LOPSIDED, MOST_LOPSIDED))
        return TEMPERATURE * 4 * threshold * (1 - threshold)

    @property
    def is_constrained(self) -> bool:
        return bool(self.impact_floor or self.least_rates or self.rate_bounds != (0, 1))
