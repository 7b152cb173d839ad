"""A number's points rise or fall throughout, unless the outcomes insist that they turn."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from falcc_db.training.data.sample import Sample
from falcc_db.training.pools.bins import BINS, MISSING_BIN, Bins, NumberBins
from falcc_db.training.pools.teacher import NUMBER_RIDGE, fit_line
from falcc_db.training.regions.space import in_deviations, number_axes
from falcc_db.training.selection.matrices import Design, OneHot, logistic
from falcc_exporters.arrays import Floats

Steps: TypeAlias = Mapping[float, int]
"""At each of these limits of a column the points may only rise (1), or only fall (-1)."""
INSISTENCE = 16.0
"""Two bands differ surely if their chi-square passes this, which is four standard errors."""
BIN_RIDGE = 20.0
LEAST_INFORMATION = 1.0


def find_turns(columns: Sequence[Bins], sample: Sample, certainty: float) -> dict[str, Steps]:
    """Give the sure steps of each number whose effect, beside the other columns, changes direction.

    The average row tells `certainty` times as much as an independent person would.
    """
    axes = number_axes(sample)
    lines = dict(zip((axis.column for axis in axes), in_deviations(axes, sample), strict=True))
    everyone = OneHot(np.zeros(len(sample), np.uint8), 1)
    design = Design([everyone, *lines.values(), *(OneHot(c.of_rows, BINS) for c in columns)])
    ridges = np.repeat([0, NUMBER_RIDGE, BIN_RIDGE], [1, len(lines), BINS * len(columns)])
    outcomes, known = sample.outcomes_or(0), sample.weights * sample.has_outcome
    weights = fit_line(design, ridges, outcomes, known)
    slopes = dict(zip(lines, weights[1:], strict=False))
    chances = logistic(design @ weights)
    precision = certainty * known / sample.has_outcome.mean()
    information, misses = precision * chances * (1 - chances), precision * (outcomes - chances)

    turns: dict[str, Steps] = {}
    for bins, of_bins in zip(columns, weights[1 + len(lines) :].reshape(-1, BINS), strict=True):
        if not isinstance(bins, NumberBins) or (name := bins.column.name) not in lines:
            continue
        effects = slopes[name] * lines[name] + of_bins[bins.of_rows]
        is_code = np.isin(sample.values[name], bins.column.codes)
        bin_of = np.where(is_code, MISSING_BIN, bins.of_rows)
        sums, sizes = (
            np.bincount(bin_of, each, BINS)[:MISSING_BIN].astype(float)
            for each in (information * effects + misses, information)
        )
        steps = {bins.limits[last]: sign for last, sign in _sure_steps(sums, sizes).items()}
        if len(set(steps.values())) > 1:
            turns[name] = steps
    return turns


def _sure_steps(sums: Floats, sizes: Floats) -> dict[int, int]:
    """Merge the most alike neighbours until all differ surely. Give each step by its lower bin."""
    firsts = np.flatnonzero(sizes)
    while len(firsts) > 1:
        information = np.add.reduceat(sizes, firsts)
        rises = np.diff(np.add.reduceat(sums, firsts) / information)
        # Where the outcome is all but certain, one exception would otherwise look like proof.
        variances = (1 + LEAST_INFORMATION / information) / information
        evidence = rises**2 / (variances[:-1] + variances[1:])
        if evidence.min() >= INSISTENCE:
            return dict(
                zip((firsts[1:] - 1).tolist(), np.sign(rises).astype(int).tolist(), strict=True)
            )
        firsts = np.delete(firsts, evidence.argmin() + 1)
    return {}


def at_every_limit(shape: Steps | int, limits: Sequence[float]) -> Steps:
    """Give each limit the direction of the nearest step, so that finer steps add no turn."""
    if isinstance(shape, int):
        return dict.fromkeys(limits, shape)
    signs = {limits.index(limit): sign for limit, sign in shape.items()}
    return {x: signs[min(signs, key=lambda at: abs(at - n))] for n, x in enumerate(limits)}
