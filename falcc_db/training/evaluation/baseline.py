"""Measure a finished model's baseline on its training rows."""

import numpy as np
import pandas as pd

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.baseline import Averages, Baseline, Benchmark, Distribution, just_below
from falcc_db.model.model import Model, Verdicts
from falcc_db.schema.columns import Column
from falcc_db.training.data.sample import Sample
from falcc_exporters.arrays import Floats, Indices
from falcc_exporters.scorer import Columns, Scorer, Split, Term, Tree, largest_sum

NUMBER_BINS = 10
CATEGORY_BINS = 20
BENCHMARK_PEOPLE = 2_000
POINTS_PER_SPREAD = 2**20
MOST_POINTS = 2**40
WILD_SHARE = 0.01


def measure_baseline(model: Model, sample: Sample, verdicts: Verdicts) -> Baseline:
    """`verdicts` are the model's own, on the sample."""
    wanted = (0, 1) if model.favorable is None else (model.favorable,)
    units = [_unit(scorer, sample) for scorer in model.scorers]
    return Baseline(
        regions=_shares(verdicts.regions, len(model.regions), sample),
        groups=_shares(sample.group_of, sample.group_count, sample),
        decisions=_shares(verdicts.decisions, 2, sample),
        columns=tuple(_distribution(c, sample) for c in model.features + model.groups.columns),
        benchmarks=tuple(_benchmark(model, sample, verdicts, units, each) for each in wanted),
    )


def _shares(bins: Indices, count: int, sample: Sample) -> tuple[float, ...]:
    is_enough = sample.people_in(bins, count) >= MIN_PEOPLE
    weights = np.bincount(bins, sample.headcounts, count) * is_enough
    return tuple((weights / (weights.sum() or 1)).round(9).tolist())


def _distribution(column: Column, sample: Sample) -> Distribution:
    values = column.banded(sample.values[column.name])
    edges: list[float] = []
    if column.kind == "text" or column.sensitive:
        listed = column.categories[: None if column.sensitive else CATEGORY_BINS]
        last = len(listed)
        bins = pd.Index(listed, dtype=object).get_indexer(values)
        bins[bins < 0] = last
    else:
        known = sample.one_row_each(np.flatnonzero(values.notna()))
        edges = _edges(np.sort(values.to_numpy()[known]))
        last = len(edges)
        bins = np.searchsorted(edges, values.to_numpy())
    bins[values.isna().to_numpy()] = last + 1
    return Distribution(column.name, tuple(edges), _shares(bins, last + 2, sample))


def _edges(ordered: Floats) -> list[float]:
    """About the deciles. Each is the mean of ten people, since a decile is one person's value."""
    edges, below = [], 0
    for tenth in range(1, NUMBER_BINS):
        start = max(0, len(ordered) * tenth // NUMBER_BINS - MIN_PEOPLE // 2)
        around = ordered[start : start + MIN_PEOPLE]
        if len(around) < MIN_PEOPLE:
            break
        edge = float(around[0] if around[0] == around[-1] else around.mean())
        reached = int(np.searchsorted(ordered, edge, side="right"))
        if reached - below >= MIN_PEOPLE:
            edges.append(edge)
            below = reached
    # A value that most people hold is many deciles at once, and would hide all that lies below it.
    held = (edge for edge in edges if np.mean(ordered == edge) > 0.5)
    return sorted({*edges, *map(just_below, held)})


def _evenly(rows: Indices) -> Indices:
    count = min(len(rows), BENCHMARK_PEOPLE)
    return rows[np.arange(count) * len(rows) // count]


def _unit(scorer: Scorer, sample: Sample) -> float:
    """A power of two, about a millionth of the score's spread."""
    spread = largest_sum(scorer.trees) * POINTS_PER_SPREAD / MOST_POINTS
    scores = scorer.score(sample.values.iloc[_evenly(np.arange(len(sample)))])
    spread = max(spread, np.ptp(np.quantile(scores, [0.05, 0.95]))) or 1.0
    return float(2 ** np.floor(np.log2(spread / POINTS_PER_SPREAD)))


def _benchmark(
    model: Model, sample: Sample, verdicts: Verdicts, units: list[float], decision: int
) -> Benchmark:
    rows = sample.one_row_each(np.flatnonzero(verdicts.decisions == decision))
    if len(rows) < MIN_PEOPLE:
        nearest_first = np.argsort(verdicts.margins * (-1 if decision else 1), kind="stable")
        rows = sample.one_row_each(nearest_first)[:MIN_PEOPLE]
    people = sample.take(_evenly(rows))
    columns, shares = Columns(people.values), people.weights / people.weights.sum()
    averages = (
        Averages(
            unit,
            tuple(_term_mean(term, columns, shares) for term in scorer.terms),
            tuple(_split_means(tree, columns, shares / unit) for tree in scorer.trees),
        )
        for scorer, unit in zip(model.scorers, units, strict=True)
    )
    return Benchmark(decision, tuple(averages))


def _term_mean(term: Term, columns: Columns, shares: Floats) -> float:
    numbers = np.nan_to_num(columns.numbers(term.column), nan=term.fill)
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
