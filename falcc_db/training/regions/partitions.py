"""Find where the outcome or the disparity changes, and the partitions that bias is measured in.

Those are the whole table, the regions, and others. A model that is judged on its own regions alone
becomes fair in those and nowhere else.
"""

from dataclasses import dataclass

import numpy as np

from falcc_db import metrics
from falcc_db.training.data.sample import Sample
from falcc_db.training.regions.clustering import draw_partitions
from falcc_db.training.regions.space import Points
from falcc_db.training.selection.goal import Goal
from falcc_exporters.arrays import Floats, Indices

PARTITION_SIZES = (2, 3, 4, 6, 8, 12, 16, 24) * 2
NEIGHBOURHOOD_SIZES = (32, 64, 128)
WHOLE_SHARE = 0.4
REGION_SHARE = 0.1
MOST_SHIFTED = 0.75
MOST_AXES = 10
BAND_EDGES = (0, 0.25, 0.5, 0.75)


@dataclass(frozen=True)
class Survey:
    weights: Floats
    """Each axis counts this much when regions are drawn. All but a few get 0."""
    bands: Indices
    """This is each row's band on the axis along which the disparity between groups changes most."""
    hidden: float
    """This is the share of the bias within those bands that cancels out overall."""


def survey(points: Points, sample: Sample, chances: Floats, goal: Goal, seed: int) -> Survey:
    if not points.shape[1]:
        return Survey(np.ones(0), np.zeros(len(sample), np.intp), 0.0)
    within_group = chances - _means(chances, sample.group_of, sample)
    effects = np.array([_effects(_bands(axis), sample, within_group) for axis in points.T])
    on_outcome, on_disparity = (effects / np.maximum(effects.max(axis=0), 1e-12)).T
    bands = _bands(points[:, on_disparity.argmax()])
    hidden = _hidden_share(sample, bands, chances, goal, seed)
    # Where the disparity changes sides along an axis, regions must follow that axis. Cutting them
    # by outcome as well would hide it again, between regions of winners and of losers.
    strengths = np.maximum(on_outcome / 2 * (1 - hidden) ** 2, on_disparity)
    strengths[np.argsort(-strengths, kind="stable")[MOST_AXES:]] = 0
    return Survey(np.sqrt(strengths), bands, hidden)


def _bands(steps: Points) -> Indices:
    return np.searchsorted(np.quantile(steps, BAND_EDGES), steps)


def _means(values: Floats, cells: Indices, sample: Sample) -> Floats:
    sizes = np.maximum(np.bincount(cells, sample.weights), 1e-12)
    return (np.bincount(cells, sample.weights * values) / sizes)[cells]


def _effects(bands: Indices, sample: Sample, within_group: Floats) -> tuple[float, float]:
    """Give the variance that an axis explains alone, and what its interplay with groups adds."""
    alone = _means(within_group, bands, sample)
    rest = within_group - alone
    cells = bands * sample.group_count + sample.group_of
    by_chance = sample.mean(rest**2) * np.count_nonzero(np.bincount(cells)) / len(sample)
    by_group = sample.mean(_means(rest, cells, sample) ** 2)
    return sample.mean(alone**2), max(0.0, by_group - by_chance)


def _hidden_share(sample: Sample, parts: Indices, chances: Floats, goal: Goal, seed: int) -> float:
    """Tell how much of the bias within some parts is neither seen overall nor due to chance."""
    decisions, groups = (chances > goal.threshold).astype(float), sample.group_count
    size = (int(parts.max()) + 1) * groups

    def local_and_hidden(group_of: Indices) -> tuple[float, float]:
        counts = metrics.tally(decisions, chances, parts * groups + group_of, size, sample.weights)
        counts = counts.reshape(-1, groups, 4)[:, :-1]
        local = metrics.local_bias(counts, goal.metric, goal.favorable)
        return local, local - float(metrics.bias(counts.sum(axis=0), goal.metric, goal.favorable))

    local, hidden = local_and_hidden(sample.group_of)
    by_chance, _ = local_and_hidden(np.random.default_rng(seed).permutation(sample.group_of))
    return (hidden - by_chance) / (local - by_chance / 2) if hidden > by_chance else 0.0


def weighted_partitions(
    sample: Sample, points: Points, region_of: Indices, found: Survey, goal: Goal, seed: int
) -> list[tuple[Indices, float]]:
    """List each partition, starting with the whole table, together with its weight in the bias."""
    whole = np.zeros_like(region_of)
    if goal.metric == "consistency":
        small = draw_partitions(points, sample, NEIGHBOURHOOD_SIZES, seed)
        return [(whole, 0.0), *((parts, 1 / len(small)) for parts in small)]
    others = draw_partitions(points, sample, PARTITION_SIZES, seed)
    # Bias that cancels out overall is also hidden from most partitions, so the bands that
    # show it take over weight from the rest.
    kept = 1 - MOST_SHIFTED * found.hidden
    other_share = (1 - WHOLE_SHARE - REGION_SHARE) / len(others)
    return [
        (whole, kept * WHOLE_SHARE),
        (region_of, kept * REGION_SHARE),
        (found.bands, 1 - kept),
        *((parts, kept * other_share) for parts in others),
    ]
