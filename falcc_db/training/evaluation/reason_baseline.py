"""Measure the people whom a declined person is compared with, for the reasons."""

from dataclasses import replace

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
from falcc_exporters.scorer import AtMost, Columns, Scorer, Split, Term, Tree, largest_sum

BASELINE_PEOPLE = 2_000
POINTS_PER_SPREAD = 2**20
MOST_POINTS = 2**40
WILD_SHARE = 0.01
NEAR_CUTOFF = 0.1
"""This share of the approved people count as being at or just above the cut-off."""
STANDARD_ERRORS = 3
SLIGHT = 0.2
"""A factor is slight if its points vary by less than this share of the most varied factor's."""


def measure_reason_baseline(
    model: Model, sample: Sample, judgments: Judgments, decision: int, compared: Compared
) -> ReasonBaseline:
    """`decision` is the favourable one."""
    people = sample.take(_evenly(_chosen(sample, judgments, decision, compared)))
    columns, shares = Columns(people.values), people.weights / people.weights.sum()
    averages = []
    for scorer in model.scorers:
        unit = _unit(scorer, sample)
        terms = tuple(_term_mean(term, columns, shares) for term in scorer.terms)
        means = tuple(_split_means(tree, columns, shares / unit) for tree in scorer.trees)
        averages.append(Averages(unit, terms, means))
    baseline = ReasonBaseline(decision, tuple(averages))
    return replace(
        baseline,
        ordinary=_ordinary(model, baseline, people.values, shares),
        incidental=_incidental(model, baseline, sample, judgments),
    )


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


def _term_mean(term: Term, columns: Columns, shares: Floats) -> float:
    return _tamed_mean(np.nan_to_num(columns.numbers(term.column), nan=term.fill), shares)


def _tamed_mean(numbers: Floats, shares: Floats) -> float:
    # One 999999999 for "unknown" must not make this column everyone's first reason.
    low, high = np.quantile(numbers, [WILD_SHARE, 1 - WILD_SHARE], method="nearest")
    return float(low + shares @ (np.clip(numbers, low, high) - low))


def _split_means(tree: Tree, columns: Columns, weights: Floats) -> tuple[int, ...]:
    means: list[int] = []

    def leaves_from(node: Tree) -> Floats | float:
        if not isinstance(node, Split):
            return node
        position = len(means)
        means.append(0)
        found = np.where(columns.holds(node.condition), leaves_from(node.yes), leaves_from(node.no))
        means[position] = round(float(weights @ found))
        return found

    leaves_from(tree)
    return tuple(means)


def _ordinary(
    model: Model, baseline: ReasonBaseline, values: pd.DataFrame, shares: Floats
) -> tuple[tuple[str, float, float], ...]:
    """A number is high if it is above both the mean and the median of these people, and the model
    holds so high a value against a person. The same goes for a low one."""
    codes, ranges = named_values(model), []
    harmful_below, harmful_above = _harmful(model, baseline)
    for name in (column.name for column in model.features if column.kind in SIDES):
        numbers = values[name].to_numpy(float)
        is_amount = ~np.isnan(numbers) & ~np.isin(numbers, list(codes[name])) & (shares > 0)
        if is_amount.sum() < MIN_PEOPLE:
            continue
        amounts, weights = numbers[is_amount], shares[is_amount] / shares[is_amount].sum()
        middles = _tamed_mean(amounts, weights), mean_around(np.sort(amounts), len(amounts) // 2)
        low = min(*middles, harmful_below.get(name, -LARGEST))
        ranges.append((name, low, max(*middles, harmful_above.get(name, LARGEST))))
    return tuple(ranges)


def _harmful(model: Model, baseline: ReasonBaseline) -> tuple[dict[str, float], dict[str, float]]:
    """By column, the numbers below and above which a term or a split counts against a person."""
    below: dict[str, float] = {}
    above: dict[str, float] = {}
    sign = 1 if baseline.decision else -1

    def note(column: str, rise: float, low: float, high: float) -> None:
        if sign * rise > 0:
            below[column] = max(below.get(column, low), low)
        elif rise:
            above[column] = min(above.get(column, high), high)

    def mean_of(node: Tree, later_means: list[int], unit: float) -> int:
        if not isinstance(node, Split):
            return round(node / unit)
        mean, test = later_means.pop(), node.condition
        yes, no = (mean_of(branch, later_means, unit) for branch in (node.yes, node.no))
        if isinstance(test, AtMost) and abs(test.limit) < LARGEST:
            note(test.column, no - yes, float(np.nextafter(test.limit, np.inf)), test.limit)
        return mean

    for scorer, averages in zip(model.scorers, baseline.scorers, strict=True):
        for term in scorer.terms:
            note(term.column, term.weight, LARGEST, -LARGEST)
        for tree, means in zip(scorer.trees, averages.splits, strict=True):
            mean_of(tree, list(reversed(means)), averages.unit)
    return below, above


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
