"""The bias metrics of the FALCC paper's Table 3, computed from counts.

Counts have the shape (..., groups, 4): true positives, false positives, false negatives and true
negatives. They may be weighted or fractional. A figure with an empty denominator is NaN, never 0.
"""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from falcc_exporters.arrays import Floats, Indices

Metric: TypeAlias = Literal[
    "demographic_parity", "equalized_odds", "equal_opportunity", "treatment_equality", "consistency"
]
NEED_NO_OUTCOME = ("demographic_parity", "consistency")


class Rate(NamedTuple):
    """A share, given by which of the four counts stand above and below the line."""

    numerator: Floats
    denominator: Floats

    def of(self, counts: Floats) -> Floats:
        return divide(counts @ self.numerator, counts @ self.denominator)


TP, FP, FN, TN = np.eye(4)
POSITIVE_RATE = Rate(TP + FP, TP + FP + FN + TN)
NEGATIVE_RATE = Rate(FN + TN, TP + FP + FN + TN)
ERROR_RATE = Rate(FP + FN, TP + FP + FN + TN)
TRUE_POSITIVE_RATE = Rate(TP, TP + FN)
TRUE_NEGATIVE_RATE = Rate(TN, FP + TN)
FALSE_POSITIVE_SHARE = Rate(FP, FP + FN)
DECISION_RATES = (NEGATIVE_RATE, POSITIVE_RATE)
RECALLS = (TRUE_NEGATIVE_RATE, TRUE_POSITIVE_RATE)


def compared_rates(metric: Metric, favorable: int | None) -> tuple[Rate, ...]:
    """The rates that `metric` wants equal between groups. Consistency compares none."""
    return {
        "demographic_parity": (POSITIVE_RATE,),
        "equalized_odds": RECALLS,
        "equal_opportunity": (RECALLS[1 if favorable is None else favorable],),
        "treatment_equality": (FALSE_POSITIVE_SHARE,),
        "consistency": (),
    }[metric]


def tally(
    decisions: Floats, outcomes: Floats, cells: Indices, size: int, weights: Floats | float = 1.0
) -> Floats:
    """Count the true and false positives and negatives in each of `size` cells."""
    yes, no = weights * decisions, weights * (1 - decisions)
    parts = (yes * outcomes, yes * (1 - outcomes), no * outcomes, no * (1 - outcomes))
    return np.stack([np.bincount(cells, part, size) for part in parts], axis=-1).astype(float)


def bias(counts: Floats, metric: Metric, favorable: int | None = None) -> Floats:
    """The mean distance of the groups' rates from everyone's, or NaN with nothing to compare."""
    everyone = counts.sum(axis=-2, keepdims=True)
    if metric == "consistency":
        # With the region standing in for a person's neighbours (the paper's section 3.6), this is
        # the mean distance of a decision from the region's mean decision.
        rate = POSITIVE_RATE.of(everyone)[..., 0]
        return 2 * rate * (1 - rate)
    disparities = [
        np.abs(rate.of(counts) - rate.of(everyone)) for rate in compared_rates(metric, favorable)
    ]
    return _mean_of_known(
        np.stack([_mean_of_known(each, at_least=2) for each in disparities], axis=-1)
    )


def local_bias(counts: Floats, metric: Metric, favorable: int | None = None) -> float:
    """The bias within regions, weighted by their size. Counts are (regions, groups, 4)."""
    biases = bias(counts, metric, favorable)
    sizes = counts.sum(axis=(1, 2)) * ~np.isnan(biases)
    return float(divide(np.nansum(biases * sizes), sizes.sum()))


def loss(
    counts: Floats, metric: Metric, accuracy_weight: float, favorable: int | None = None
) -> Floats:
    """Compute the loss of the paper's equation 2. A bias that cannot be computed is left out."""
    error = ERROR_RATE.of(counts.sum(axis=-2))
    unfairness = np.nan_to_num(bias(counts, metric, favorable))
    return accuracy_weight * error + (1 - accuracy_weight) * unfairness


def impact_ratio(counts: Floats, favorable: int) -> float:
    """The lowest group's favourable rate over the highest's: the four-fifths ratio."""
    rates = DECISION_RATES[favorable].of(counts)
    rates = rates[~np.isnan(rates)]
    return float(divide(rates.min(), rates.max())) if len(rates) > 1 else np.nan


def auc(ones: NDArray[Any], zeros: NDArray[Any]) -> Floats:
    """Give the AUC from each outcome's weights at rising scores, which lie along the last axis."""
    in_order = (ones * (zeros.cumsum(axis=-1) - zeros / 2)).sum(axis=-1)
    return divide(in_order, ones.sum(axis=-1) * zeros.sum(axis=-1))


def divide(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > 0, below, np.nan)


def _mean_of_known(values: Floats, at_least: int = 1) -> Floats:
    known = (~np.isnan(values)).sum(axis=-1)
    return divide(np.nansum(values, axis=-1), np.where(known >= at_least, known, 0.0))
