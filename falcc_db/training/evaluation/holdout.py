"""Measure decisions and probabilities on rows that training did not see."""

from typing import Any

import numpy as np
from sklearn.metrics import auc, roc_curve

from falcc_db import metrics
from falcc_db.model.summary import Figures, GroupRates
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.breakdown import withheld_rows
from falcc_db.training.operating_point import MIN_ROWS_FOR_RATIO, cost_threshold, is_large_enough
from falcc_db.training.options import Options
from falcc_db.training.regions.clustering import draw_partitions
from falcc_db.training.regions.space import all_axes, points_of
from falcc_exporters.arrays import Floats

MOST_REGIONS = 16
ROWS_PER_REGION_AND_GROUP = 50
CALIBRATION_BINS = 10
CHANCE = 1.645
"""Chance passes this many standard errors one time in twenty."""


def impact_ratio(decisions: Floats, sample: Sample, favorable: int, weights: Floats) -> float:
    """Give the four-fifths ratio among the large enough groups, or NaN if there are not two."""
    counts = metrics.tally(decisions, decisions, sample.group_of, sample.group_count, weights)
    return metrics.impact_ratio(counts[:-1][is_large_enough(sample)], favorable)


class Holdout:
    """Local bias is measured in regions drawn here, since a model's own would flatter it."""

    def __init__(self, sample: Sample, options: Options, favorable: int | None) -> None:
        self.sample, self._options, self._favorable = sample, options, favorable
        regions = len(sample) // (ROWS_PER_REGION_AND_GROUP * sample.groups.neutral)
        sizes = [int(np.clip(regions, 2, MOST_REGIONS))]
        points = points_of(all_axes(sample), sample)
        (self._region_of,) = draw_partitions(points, sample, sizes, options.random_state)
        # Beside the other groups' rates, a figure that counted a few people would give theirs away.
        self._weights = sample.weights * ~withheld_rows(sample)
        self._of_known = self._weights * sample.has_outcome
        self._of_known[sample.has_outcome] *= ~withheld_rows(sample.labelled)
        self._outcomes = sample.outcomes_or(0)
        self._is_compared = is_large_enough(sample)
        self.rarer = int(sample.outcome_rate <= 0.5)

    def _counts(self, decisions: Floats, weights: Floats) -> Floats:
        sample = self.sample
        cells = self._region_of.astype(np.intp) * sample.group_count + sample.group_of
        size = MOST_REGIONS * sample.group_count
        counts = metrics.tally(decisions, self._outcomes, cells, size, weights)
        return counts.reshape(MOST_REGIONS, sample.group_count, 4)

    def figures(self, name: str, decisions: Floats, chances: Floats | None = None) -> Figures:
        """`chances` are the probabilities of the label's second value, if there are any."""
        sample, metric, favorable = self.sample, self._options.metric, self._favorable
        of_all, of_known = (self._counts(decisions, w) for w in (self._weights, self._of_known))
        everyone, labelled = of_all.sum(axis=(0, 1)), of_known.sum(axis=(0, 1))
        counts = of_all if metric in metrics.NEED_NO_OUTCOME else of_known
        assessed = counts[:, :-1] * self._is_compared[:, None]
        measured: dict[str, Any] = {
            "recall": metrics.RECALLS[self.rarer].of(labelled),
            "global_bias": metrics.bias(assessed.sum(axis=0), metric, favorable),
            "local_bias": metrics.local_bias(assessed, metric, favorable),
            "impact_ratio": np.nan,
        }
        if favorable is not None:
            in_units = 1 + (self._options.cost_ratio or 1)
            measured |= {
                "impact_ratio": impact_ratio(decisions, sample, favorable, sample.weights),
                "approval_rate": metrics.DECISION_RATES[favorable].of(everyone),
                "cost": in_units * np.average(self._costs(decisions), weights=self._of_known),
            }
        if chances is not None and 0 < sample.outcome_rate < 1:
            measured |= self._of_probabilities(chances[sample.has_outcome])
        known = {key: None if np.isnan(value) else float(value) for key, value in measured.items()}
        return Figures(name, float(1 - metrics.ERROR_RATE.of(labelled)), **known)

    def _costs(self, decisions: Floats) -> Floats:
        """Tell what each row's decision costs, on a scale where the two errors add up to 1."""
        threshold, outcomes = cost_threshold(self._options, self._favorable), self._outcomes
        return threshold * decisions * (1 - outcomes) + (1 - threshold) * (1 - decisions) * outcomes

    def _of_probabilities(self, chances: Floats) -> dict[str, float]:
        known = self.sample.labelled
        outcomes, weights = known.outcomes, known.weights
        false_rates, true_rates, _ = roc_curve(outcomes, chances, sample_weight=weights)
        edges = np.quantile(chances, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS)
        misses = np.bincount(np.searchsorted(edges, chances), weights * (chances - outcomes))
        return {
            "auc": auc(false_rates, true_rates),
            "ks": (true_rates - false_rates).max(),
            "calibration_error": np.abs(misses).sum() / weights.sum(),
        }

    def agreement(self, decisions: Floats, others: Floats) -> float:
        return float(np.average(decisions == others, weights=self._weights))

    def is_better(self, decisions: Floats, than: Floats) -> bool:
        """Tell whether some decisions cost less than others, by more than chance explains."""
        gains = self.sample.weights * (self._costs(than) - self._costs(decisions))
        gains = gains[self.sample.has_outcome]
        return bool(gains.mean() > CHANCE * gains.std() / np.sqrt(len(gains)))

    def group_rates(
        self, decisions: Floats, compared: Floats, chances: Floats
    ) -> tuple[GroupRates, ...]:
        sample = self.sample

        def rates(decisions: Floats, weights: Floats) -> list[tuple[float, float] | None]:
            shares = metrics.POSITIVE_RATE.of(self._counts(decisions, weights).sum(axis=0))
            sizes = sample.take(np.flatnonzero(weights)).group_sizes
            return [
                (1 - share, share) if people >= MIN_ROWS_FOR_RATIO else None
                for share, people in zip(shares.tolist(), sizes, strict=True)
            ]

        ours, theirs = rates(decisions, sample.headcounts), rates(compared, sample.headcounts)
        weighted = rates(decisions, sample.weights) if sample.is_weighted else [None] * len(ours)
        predicted, actual = (
            [each and each[1] for each in rates(values, sample.weights * sample.has_outcome)]
            for values in (chances, self._outcomes)
        )
        columns = sample.group_sizes.tolist(), ours, theirs, weighted, predicted, actual
        rows = zip(sample.groups.names, *columns, strict=True)
        return tuple(GroupRates(*row) for row in rows if row[1])
