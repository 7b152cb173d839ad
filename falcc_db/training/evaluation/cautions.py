"""What the summary should tell about a model that trained without an error."""

from collections.abc import Iterator

import numpy as np

from falcc_db.model.model import Model
from falcc_db.model.summary import Summary
from falcc_db.training.data.sample import Sample
from falcc_db.training.options import Options
from falcc_db.training.regions import space
from falcc_db.training.selection.objective import Goal

SUSPICIOUS_LEAD = 0.05
STAND_IN_CORRELATION = 0.9


def about_decisions(rate: float, goal: Goal, rows: int) -> Iterator[str]:
    """`rate` is the share of the training rows that get the label's second value."""
    low, high = goal.rate_bounds
    slack = 0.01 + 2 / np.sqrt(rows)
    if not low - slack <= rate <= high + slack:
        yield "No choice from this pool keeps the rates of the decisions within max_rate_shift."
    if rate in (0, 1):
        yield "This model gives everyone the same decision."


def about_options(model: Model, summary: Summary, options: Options) -> Iterator[str]:
    if isinstance(options.n_regions, int) and len(model.regions) < options.n_regions:
        yield (
            f"Regions: {len(model.regions)} instead of {options.n_regions}, "
            "since each must hold ten people."
        )
    if (summary.model.impact_ratio or 1) < (options.min_impact_ratio or 0):
        yield (
            "min_impact_ratio holds on all rows together. The held-out rows fall short of it, "
            "by no more than chance explains in groups so small. More rows would settle that."
        )


def about_fitted_models(summary: Summary) -> Iterator[str]:
    if summary.model.accuracy > summary.unconstrained.accuracy + SUSPICIOUS_LEAD:
        yield (
            "The fitted model in the pool does so well that it may have been trained on these "
            "rows. If so, these figures flatter it: give other rows, or the model unfitted."
        )


def about_stand_ins(model: Model, sample: Sample) -> Iterator[str]:
    """A blind model that reads a near copy of a sensitive column is blind in name only."""
    read = {column.name for column in model.features}
    pairs = {
        (axis.column, column.name)
        for axis in space.all_axes(sample)
        if axis.column in read
        for column, r in zip(sample.groups.columns, space.correlations(axis, sample), strict=True)
        if r >= STAND_IN_CORRELATION
    }
    for name, sensitive in sorted(pairs):
        yield f"This blind model reads {name}, which all but gives away {sensitive}. Exclude it."
