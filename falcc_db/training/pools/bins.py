"""Cut each column into a few ordered bins, which the scorecard's trees and look-ups work on."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from falcc_db.schema.columns import LARGEST, Column
from falcc_db.training.data.sample import Sample
from falcc_exporters.arrays import Floats, Indices, Mask
from falcc_exporters.scorer import AtMost, Condition, OneOf

BINS = 32
MISSING_BIN = BINS - 1
"""This bin holds a number column's missing values. In a text column, they are one more category."""
PRIOR_PEOPLE = 10


@dataclass(frozen=True)
class NumberBins:
    column: Column
    of_rows: Indices
    limits: list[float]

    def up_to(self, last_bin: int, with_missing: bool) -> Condition:
        limit = self.limits[last_bin] if last_bin < len(self.limits) else LARGEST
        return AtMost(self.column.name, limit, with_missing)


@dataclass(frozen=True)
class TextBins:
    column: Column
    of_rows: Indices
    of_values: Indices
    """This is the bin of each category, then of the rare ones, then of a missing value."""

    @property
    def among_used(self) -> Indices:
        """This is each row's bin when only the bins that hold some row are numbered."""
        return (np.cumsum(np.bincount(self.of_rows) > 0) - 1)[self.of_rows]

    @property
    def are_shared(self) -> bool:
        """Tell whether the column has too many categories for each to have a bin of its own."""
        return len(self.of_values) > MISSING_BIN

    def up_to(self, last_bin: int, with_missing: bool) -> Condition:
        return self.among(self.of_values <= last_bin)

    def among(self, chosen: Mask) -> OneOf:
        names = [*map(str, self.column.categories), self.column.other]
        values = tuple(name for name, is_in in zip(names, chosen, strict=False) if is_in)
        return OneOf(self.column.name, values, self.column.has_missing and bool(chosen[-1]))


Bins = NumberBins | TextBins


def bin_column(column: Column, sample: Sample, targets: Floats) -> Bins:
    if column.kind == "text":
        return bin_text(column, sample, category_effects(column, sample, targets, sample.weights))
    return _bin_numbers(column, sample.values[column.name].to_numpy())


def _bin_numbers(column: Column, numbers: Floats) -> NumberBins:
    known = np.sort(numbers[~np.isnan(numbers)])
    distinct = np.unique(known)
    lows = distinct
    if len(distinct) >= BINS:
        lows = np.unique(known[len(known) * np.arange(1, MISSING_BIN) // MISSING_BIN])
    limits = [
        _roundest_between(float(low), float(distinct[np.searchsorted(distinct, low) + 1]))
        for low in lows
        if low < distinct[-1]
    ]
    of_rows = np.where(np.isnan(numbers), MISSING_BIN, np.searchsorted(limits, numbers))
    return NumberBins(column, of_rows.astype(np.uint8), limits)


def _roundest_between(low: float, high: float) -> float:
    """Find a short decimal near the middle. It reads well in SQL, and is nobody's own value.

    It keeps clear of both ends, since a column of 32-bit numbers holds 0.2 as 0.200000003 and a
    client fetches that as 0.2. Both must fall on the same side.
    """
    digits, clearance = 1 - math.floor(math.log10(high - low)), (high - low) / 5
    candidates = (round(low / 2 + high / 2, digits + more) for more in (-1, 0, 1))
    return next((x for x in candidates if low + clearance < x < high - clearance), low)


def category_codes(column: Column, sample: Sample) -> tuple[Indices, int]:
    """Number the categories, then the rare ones, then a missing value. Also give their count."""
    count = len(column.categories) + 2
    return sample.values[column.name].cat.codes.to_numpy(np.int32) % count, count


def category_effects(
    column: Column, sample: Sample, targets: Floats, weights: Floats, prior: float = PRIOR_PEOPLE
) -> Floats:
    """Tell how far each code's mean target lies from everyone's. A rare one stays near zero."""
    codes, count = category_codes(column, sample)
    excess = np.bincount(codes, weights * (targets - np.average(targets, weights=weights)), count)
    return excess / (np.bincount(codes, weights, count) + prior)


def bin_text(column: Column, sample: Sample, effects: Floats) -> TextBins:
    """Order the categories by their effects. If they are many, neighbours share a bin."""
    codes, count = category_codes(column, sample)
    people = np.bincount(codes, sample.weights, count)
    order = np.argsort(effects, kind="stable")
    of_values = np.empty(count, np.intp)
    if count <= MISSING_BIN:
        of_values[order] = np.arange(count)
    else:
        ahead = np.cumsum(people[order]) - people[order] / 2
        of_values[order] = np.minimum(MISSING_BIN * ahead / people.sum(), MISSING_BIN - 1)
    return TextBins(column, of_values[codes].astype(np.uint8), of_values)


def revealed(bins: Bins, sample: Sample) -> float:
    """Tell how much a column reveals of the groups, by Pearson's phi squared beyond chance."""
    codes = category_codes(bins.column, sample)[0] if isinstance(bins, TextBins) else bins.of_rows
    table = sparse.coo_array((sample.weights, (codes, sample.group_of))).toarray()
    by_code, by_group = table.sum(axis=1), table.sum(axis=0)
    by_chance = (np.count_nonzero(by_code) - 1) * (np.count_nonzero(by_group) - 1) / len(sample)
    return float((table**2 / (np.outer(by_code, by_group) + 1e-12)).sum() - 1 - by_chance)
