"""Measure the people whom a declined person is compared with, for the reasons."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.baseline import Averages, Compared, ReasonBaseline
from falcc_db.model.directions import named_values
from falcc_db.model.factors import SIDES
from falcc_db.model.model import Judgments, Model
from falcc_db.model.reasons import column_points, factor_points, factors_of, ordinary_factors
from falcc_db.profile.numbers import mean_around
from falcc_db.schema.columns import LARGEST
from falcc_db.training.data.sample import Sample
from falcc_exporters.arrays import Floats, Indices
from falcc_exporters.scorer import AtMost, Columns, Scorer, Split, Tree, largest_sum

BASELINE_PEOPLE = 2_000
POINTS_PER_SPREAD = 2**20
MOST_POINTS = 2**40
WILD_SHARE = 0.01
NEAR_CUTOFF = 0.1
"""This share of the approved people count as being at or just above the cut-off."""
STANDARD_ERRORS = 3
SLIGHT = 0.2
"""A factor is slight if its points vary by less than this share of the most varied factor's."""


class Rise(NamedTuple):
    """A term or a split gives `by` more to numbers from `high` on than to those up to `low`.

    A term rises everywhere, so its ends are crossed and bound nothing.
    """

    column: str
    by: float
    high: float
    low: float


def measure_reason_baseline(
    model: Model, sample: Sample, judgments: Judgments, decision: int, compared: Compared
) -> ReasonBaseline:
    """`decision` is the favourable one."""
    people = sample.take(_evenly(_chosen(sample, judgments, decision, compared)))
    columns, shares = Columns(people.values), people.weights / people.weights.sum()
    averages, rises = [], []
    for scorer in model.scorers:
        unit = _unit(scorer, sample)
        numbers = (np.nan_to_num(columns.numbers(t.column), nan=t.fill) for t in scorer.terms)
        terms = tuple(_tamed_mean(each, shares) for each in numbers)
        rises += [Rise(term.column, term.weight, LARGEST, -LARGEST) for term in scorer.terms]
        means = tuple(_split_means(tree, columns, shares, unit, rises) for tree in scorer.trees)
        averages.append(Averages(unit, terms, means))
    ordinary = _ordinary(model, decision, rises, people.values, shares)
    baseline = ReasonBaseline(decision, tuple(averages), ordinary)
    return replace(baseline, incidental=_incidental(model, baseline, sample, judgments))


def _chosen(sample: Sample, judgments: Judgments, decision: int, compared: Compared) -> Indices:
    if compared == "all":
        return sample.one_row_each(np.arange(len(sample)))
    clearance = judgments.margins * (1 if decision else -1)
    rows = sample.one_row_each(np.flatnonzero(judgments.decisions == decision))
    if len(rows) < MIN_PEOPLE:
        return sample.one_row_each(np.argsort(-clearance, kind="stable"))[:MIN_PEOPLE]
    if compared == "approved":
        return rows
    count = max(MIN_PEOPLE, int(len(rows) * NEAR_CUTOFF))
    return rows[clearance[rows] <= np.sort(clearance[rows])[count - 1]]


def _evenly(rows: Indices) -> Indices:
    count = min(len(rows), BASELINE_PEOPLE)
    return rows[np.arange(count) * len(rows) // max(count, 1)]


def _unit(scorer: Scorer, sample: Sample) -> float:
    """Give a power of two, about a millionth of the score's spread."""
    spread = largest_sum(scorer.trees) * POINTS_PER_SPREAD / MOST_POINTS
    scores = scorer.score(sample.values.iloc[_evenly(np.arange(len(sample)))])
    spread = max(spread, np.ptp(np.quantile(scores, [0.05, 0.95]))) or 1.0
    return float(2 ** np.floor(np.log2(spread / POINTS_PER_SPREAD)))


def _tamed_mean(numbers: Floats, shares: Floats) -> float:
    # One 999999999 for "unknown" must not make this column everyone's first reason.
    low, high = np.quantile(numbers, [WILD_SHARE, 1 - WILD_SHARE], method="nearest")
    return float(low + shares @ (np.clip(numbers, low, high) - low))


def _split_means(
    tree: Tree, columns: Columns, shares: Floats, unit: float, rises: list[Rise]
) -> tuple[int, ...]:
    """Give the mean points from each split on, and add the splits on numbers to `rises`."""

    def walk(node: Tree) -> tuple[Floats | float, int, tuple[int, ...]]:
        if not isinstance(node, Split):
            return node, round(node / unit), ()
        test, yes, no = node.condition, walk(node.yes), walk(node.no)
        if isinstance(test, AtMost) and abs(test.limit) < LARGEST:
            ends = math.nextafter(test.limit, math.inf), test.limit
            rises.append(Rise(test.column, no[1] - yes[1], *ends))
        leaves = np.where(columns.holds(test), yes[0], no[0])
        mean = round(float(shares / unit @ leaves))
        return leaves, mean, (mean, *yes[2], *no[2])

    return walk(tree)[2]


def _ordinary(
    model: Model, decision: int, rises: list[Rise], values: pd.DataFrame, shares: Floats
) -> tuple[tuple[str, float, float], ...]:
    """A number is high if it is above both the mean and the median of these people, and the model
    holds so high a value against a person. The same goes for a low one."""
    codes, ranges = named_values(model), []
    sign = 1 if decision else -1
    for name in (column.name for column in model.features if column.kind in SIDES):
        numbers = values[name].to_numpy(float)
        is_amount = ~np.isnan(numbers) & ~np.isin(numbers, list(codes[name])) & (shares > 0)
        if is_amount.sum() < MIN_PEOPLE:
            continue
        amounts, weights = numbers[is_amount], shares[is_amount] / shares[is_amount].sum()
        middles = _tamed_mean(amounts, weights), mean_around(np.sort(amounts), len(amounts) // 2)
        own = [each for each in rises if each.column == name]
        below = max((each.high for each in own if sign * each.by > 0), default=-LARGEST)
        above = min((each.low for each in own if sign * each.by < 0), default=LARGEST)
        ranges.append((name, min(*middles, below), max(*middles, above)))
    return tuple(ranges)


def _incidental(
    model: Model, baseline: ReasonBaseline, sample: Sample, judgments: Judgments
) -> tuple[str, ...]:
    """Give the slight factors that did not clearly cost declined people more than approved ones."""
    declined, approved = (
        _evenly(sample.one_row_each(np.flatnonzero(judgments.decisions == decision)))
        for decision in (1 - baseline.decision, baseline.decision)
    )
    if min(len(declined), len(approved)) < MIN_PEOPLE:
        return ()
    rows = np.concatenate([declined, approved])
    by_column = column_points(model, baseline, sample.values.iloc[rows], judgments.members[rows])
    points = factor_points(model, by_column)[0].astype(float)
    sides, spreads = np.split(points, [len(declined)]), points.std(axis=0)
    excess = sides[0].mean(axis=0) - sides[1].mean(axis=0)
    error = np.sqrt(sum(side.var(axis=0, ddof=1) / len(side) for side in sides))
    is_noise = (excess <= STANDARD_ERRORS * error) & (spreads < SLIGHT * spreads.max(initial=0))
    ordinary = factors_of(model)[: ordinary_factors(model)]
    return tuple(factor.code for factor, noise in zip(ordinary, is_noise, strict=False) if noise)
