"""Measure a finished model's baseline on its training rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.baseline import Baseline, Compared, Distribution, just_below
from falcc_db.model.model import Judgments, Model
from falcc_db.profile.numbers import mean_around
from falcc_db.profile.people import count_people, first_rows
from falcc_db.schema.columns import Column
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.reason_baseline import measure_reason_baseline
from falcc_exporters.arrays import Floats, Indices

NUMBER_BINS = 10
CATEGORY_BINS = 20


def measure_baseline(
    model: Model, sample: Sample, judgments: Judgments, compared: Compared = "approved"
) -> Baseline:
    """`judgments` are the model's own, on the sample."""
    wanted = (0, 1) if model.favorable is None else (model.favorable,)
    rows, every = (sample.person_of, sample.headcounts), model.features + model.groups.columns
    return Baseline(
        regions=_shares(judgments.regions, len(model.regions), *rows),
        groups=_shares(sample.group_of, sample.group_count, *rows),
        decisions=_shares(judgments.decisions, 2, *rows),
        columns=tuple(distribution(c, sample.values, *rows) for c in every),
        for_reasons=tuple(
            measure_reason_baseline(model, sample, judgments, d, compared) for d in wanted
        ),
    )


def _shares(bins: Indices, count: int, person_of: Indices, headcounts: Floats) -> tuple[float, ...]:
    is_enough = count_people(person_of, bins, count) >= MIN_PEOPLE
    weights = np.bincount(bins, headcounts, count) * is_enough
    return tuple((weights / (weights.sum() or 1)).round(9).tolist())


def distribution(
    column: Column, rows: pd.DataFrame, person_of: Indices, headcounts: Floats
) -> Distribution:
    edges: list[float] = []
    if column.kind == "text" or column.sensitive:
        count = len(column.categories[: None if column.sensitive else CATEGORY_BINS]) + 2
    else:
        values = rows[column.name]
        known = np.flatnonzero(values.notna() & ~values.isin(column.codes))
        known = known[first_rows(person_of[known])]
        around_codes = (*column.codes, *map(just_below, column.codes))
        edges = sorted({*_edges(np.sort(values.to_numpy()[known])), *around_codes})
        count = len(edges) + 2
    shares = _shares(bins_of(column, rows, edges, count), count, person_of, headcounts)
    return Distribution(column.name, tuple(edges), shares)


def bins_of(column: Column, rows: pd.DataFrame, edges: Sequence[float], count: int) -> Indices:
    """Each row's bin in a distribution that has `count` of them. This is the twin of `bin_sql`."""
    values = column.banded(rows[column.name])
    if column.kind == "text" or column.sensitive:
        bins = pd.Index(column.categories[: count - 2], dtype=object).get_indexer(values)
        bins[bins < 0] = count - 2
    else:
        bins = np.searchsorted(edges, values.to_numpy())
    return np.where(values.isna(), count - 1, bins)


def _edges(ordered: Floats) -> list[float]:
    """Find edges near the deciles. Each is a mean of ten, since a decile is one person's value."""
    edges, below = [], 0
    for tenth in range(1, NUMBER_BINS):
        position = len(ordered) * tenth // NUMBER_BINS
        if len(ordered) < max(MIN_PEOPLE, position + MIN_PEOPLE // 2):
            break
        edge = mean_around(ordered, position)
        reached = int(np.searchsorted(ordered, edge, side="right"))
        if reached - below >= MIN_PEOPLE:
            edges.append(edge)
            below = reached
    # A value that most people hold is many deciles at once, and would hide all that lies below it.
    held = [edge for edge in edges if np.mean(ordered == edge) > 0.5]
    # Where most people have none of an amount, the deciles say too little of its size.
    amounts = ordered[ordered > 0]
    if 2 * np.sum(ordered == 0) > len(ordered):
        edges = [edge for edge in edges if edge <= 0]
        edges += [edge for edge in _edges(amounts)[1::2] if edge < amounts[-1]]
    return sorted({*edges, *map(just_below, held)})
