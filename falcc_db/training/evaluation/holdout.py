"""Measure decisions on rows that training did not see."""

import numpy as np

from falcc_db import metrics
from falcc_db.model.model import Model
from falcc_db.model.regions import coordinates
from falcc_db.model.summary import Figures, GroupRates
from falcc_db.training.data.sample import Sample
from falcc_db.training.regions.clustering import draw_partitions
from falcc_db.training.regions.space import all_axes
from falcc_db.training.selection.objective import Goal
from falcc_exporters.arrays import Floats

MOST_REGIONS = 16
ROWS_PER_REGION_AND_GROUP = 50
MIN_ROWS_FOR_RATIO = 30
MIN_ROWS_FOR_RATE = 10
CHANCE = 1.645
"""Standard errors that chance passes one time in twenty."""


class Holdout:
    """Local bias is measured in regions drawn here, since a model's own would flatter it."""

    def __init__(self, sample: Sample, goal: Goal, seed: int) -> None:
        self.sample, self._goal = sample, goal
        regions = len(sample) // (ROWS_PER_REGION_AND_GROUP * sample.groups.neutral)
        sizes = [int(np.clip(regions, 2, MOST_REGIONS))]
        points = coordinates(all_axes(sample), sample.values)
        (self._region_of,) = draw_partitions(points, sample, sizes, seed)
        self.people = np.bincount(sample.group_of, minlength=sample.group_count)
        self.rarer = int(sample.mean(sample.outcomes) <= 0.5)

    def decisions(self, model: Model) -> Floats:
        return model.judge(self.sample.rows).decisions.astype(float)

    def _counts(self, decisions: Floats) -> Floats:
        sample = self.sample
        cells = self._region_of * sample.group_count + sample.group_of
        size = MOST_REGIONS * sample.group_count
        counts = metrics.tally(decisions, sample.outcomes, cells, size, sample.weights)
        return counts.reshape(MOST_REGIONS, sample.group_count, 4)

    def figures(self, name: str, decisions: Floats) -> Figures:
        metric, favorable = self._goal.metric, self._goal.favorable
        counts = self._counts(decisions)
        everyone, assessed = counts.sum(axis=(0, 1)), counts[:, :-1]
        by_group = assessed.sum(axis=0)
        ratio = np.nan
        if favorable is not None:
            ratio = metrics.impact_ratio(
                by_group[self.people[:-1] >= MIN_ROWS_FOR_RATIO], favorable
            )
        measured = (
            metrics.RECALLS[self.rarer].of(everyone),
            metrics.bias(by_group, metric, favorable),
            metrics.local_bias(assessed, metric, favorable),
            ratio,
        )
        accuracy = float(1 - metrics.ERROR_RATE.of(everyone))
        return Figures(name, accuracy, *(None if np.isnan(x) else float(x) for x in measured))

    def refutes(self, model: Model, floor: float) -> bool:
        """Whether some group's favourable rate is below `floor` times another's beyond chance."""
        counts = self._counts(self.decisions(model)).sum(axis=0)[:-1]
        rates = metrics.DECISION_RATES[model.favorable or 0].of(counts)
        variances = rates * (1 - rates) / np.maximum(self.people[:-1], 1)
        shortfalls = floor * rates - rates[:, None]
        errors = np.sqrt(floor**2 * variances + variances[:, None])
        is_checked = self.people[:-1] >= MIN_ROWS_FOR_RATIO
        return bool((shortfalls > CHANCE * errors)[np.ix_(is_checked, is_checked)].any())

    def group_rates(self, decisions: Floats) -> tuple[GroupRates, ...]:
        rates = metrics.POSITIVE_RATE.of(self._counts(decisions).sum(axis=0)).tolist()
        return tuple(
            GroupRates(name, people, (1 - rate, rate) if people >= MIN_ROWS_FOR_RATE else None)
            for name, people, rate in zip(
                self.sample.groups.names, self.people.tolist(), rates, strict=True
            )
            if people
        )
