"""Regions are drawn in a space of scaled axes, each of which has a weight."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from falcc_db.model.regions import STEPS_PER_DEVIATION, Axis, coordinates
from falcc_db.training.data.sample import Sample
from falcc_db.training.options import Proxy
from falcc_exporters.arrays import Floats

Points: TypeAlias = NDArray[np.int16] | Floats
AXES_PER_TEXT_COLUMN = 16
SMALLEST_DEVIATION = 1e-100
PROXY_P_VALUE = 0.05


def number_axes(sample: Sample, *, without_codes: bool = False) -> list[Axis]:
    """Give an axis for each ordinary number. Its special codes can be kept out of its scale."""
    unscaled = [Axis(column.name, 0, 1) for column in sample.features if column.kind != "text"]
    codes = {column.name: column.codes for column in sample.features if without_codes}
    return _standardised(unscaled, sample, codes)


def all_axes(sample: Sample) -> list[Axis]:
    """Make a standardised axis for each ordinary number, and for each common category of text."""
    unscaled = [
        Axis(column.name, 0, 1, category=str(category))
        for column in sample.features
        # Of two categories and nothing else, the second only repeats the first.
        for category in column.categories[
            : 1 if len(column.categories) == 2 and not column.has_missing else AXES_PER_TEXT_COLUMN
        ]
    ]
    return number_axes(sample) + _standardised(unscaled, sample, {})


def _standardised(
    axes: Sequence[Axis], sample: Sample, codes: Mapping[str, Sequence[float]]
) -> list[Axis]:
    scaled = []
    for axis in axes:
        numbers = axis.read(sample.values)
        known = ~np.isnan(numbers) & ~np.isin(numbers, codes.get(axis.column, ()))
        numbers, weights = numbers[known], sample.weights[known]
        if not len(numbers):
            continue
        # A few wild values would otherwise squeeze everyone else onto one point.
        low, high = np.quantile(numbers, [0.005, 0.995])
        numbers = np.clip(numbers, low, high) if low < high else numbers
        mean = np.average(numbers, weights=weights)
        deviation = np.sqrt(np.average((numbers - mean) ** 2, weights=weights))
        if np.ptp(numbers) and deviation > SMALLEST_DEVIATION:
            scale = float(STEPS_PER_DEVIATION / deviation)
            scaled.append(replace(axis, origin=float(mean), scale=scale))
    return scaled


def points_of(axes: Sequence[Axis], sample: Sample) -> Points:
    return coordinates(axes, sample.values, "int16")


def in_deviations(axes: Sequence[Axis], sample: Sample) -> list[NDArray[np.float32]]:
    """Give each axis as a column of a regression."""
    return list(coordinates(axes, sample.values, "float32").T / STEPS_PER_DEVIATION)


def weighted(axes: Sequence[Axis], weights: Floats) -> list[Axis]:
    """Shrink each axis by its weight in [0, 1], and drop those that no longer count."""
    shrunk = [
        replace(axis, scale=axis.scale * weight, reach=round(axis.reach * weight))
        for axis, weight in zip(axes, weights.tolist(), strict=True)
    ]
    return [axis for axis in shrunk if axis.reach]


def proxy_weights(
    axes: Sequence[Axis], sample: Sample, proxy: Proxy, threshold: float, exempt: Collection[str]
) -> Floats:
    """Weigh down the proxies as in the paper's section 3.4. The pool still sees every column."""
    if proxy == "none" or not (axes and sample.groups.columns):
        return np.ones(len(axes))
    strengths = np.array([correlations(axis, sample) for axis in axes])
    strengths[[axis.column in exempt for axis in axes]] = 0
    if proxy == "reweigh":
        return (1 - strengths).mean(axis=1)
    # Pearson's r is significant when it passes this, by its t distribution.
    t = stats.t.isf(PROXY_P_VALUE / 2, len(sample) - 2)
    is_proxy = strengths.max(axis=1) > max(threshold, t / np.sqrt(len(sample) - 2 + t**2))
    removed = {axis.column for axis, flagged in zip(axes, is_proxy, strict=True) if flagged}
    return np.array([axis.column not in removed for axis in axes], float)


def correlations(axis: Axis, sample: Sample) -> list[float]:
    """For each sensitive column, give the strongest |r| with an indicator of one of its values."""
    numbers = np.nan_to_num(axis.read(sample.values) - axis.origin)
    centred = numbers - sample.mean(numbers)
    shares = sample.weights / sample.weights.sum()
    strongest = []
    for column in sample.groups.columns:
        codes = column.banded(sample.values[column.name]).factorize(use_na_sentinel=False)[0]
        sizes, covariances = np.bincount(codes, shares), np.bincount(codes, shares * centred)
        variances = np.maximum(sizes * (1 - sizes), 1e-12) * sample.mean(centred**2)
        strongest.append(min(1.0, float(np.max(np.abs(covariances) / np.sqrt(variances)))))
    return strongest
