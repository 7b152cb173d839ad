"""Draw regions by k-means, and choose k (the paper's section 3.5)."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from sklearn.cluster import KMeans

from falcc_db import limits
from falcc_db.model.regions import Axis, Regions, nearest
from falcc_db.profile.people import count_people
from falcc_db.training.data.sample import Sample
from falcc_db.training.parallel import chunks, in_parallel
from falcc_db.training.regions.space import Points, points_of
from falcc_exporters.arrays import Floats, Indices

CLUSTERED_ROWS = 6_000
AUTO_REGIONS = 8
AUTO_ROWS_PER_GROUP = 60
SEARCHED_REGIONS = 32
SEARCHED_ROWS_PER_GROUP = 10
NEIGHBOURS = 15


class Clusterer:
    """This runs k-means on a draw of the rows that stands for all of them."""

    def __init__(self, points: Points, sample: Sample, seed: int) -> None:
        drawn = sample.draw(CLUSTERED_ROWS, seed)
        self._points, self._person_of = points[drawn].astype(float), sample.person_of[drawn]
        self._seed = seed
        directions = np.random.default_rng(0).integers(1, 2**20, points.shape[1])
        self.most = len(np.unique(self._points @ directions))
        """There cannot be more clusters than distinct points."""

    def centroids(self, k: int, *, attempt: int = 0, steps: int = 50) -> Floats:
        """Find up to k centroids on the grid, each the mean of at least MIN_PEOPLE people."""
        k = min(k, self.most)
        if k > 1:
            seed = (self._seed + attempt) % 2**32
            clusters = KMeans(k, n_init=1, max_iter=steps, random_state=seed).fit(self._points)
            people = count_people(self._person_of, clusters.labels_, k)
            large = np.flatnonzero(people >= limits.MIN_PEOPLE)
            if len(large):
                return np.round([self._points[clusters.labels_ == c].mean(axis=0) for c in large])
        return np.round(self._points.mean(axis=0, keepdims=True))

    def squared_error(self, k: int) -> float:
        centroids = self.centroids(k)
        return float(((self._points - centroids[nearest(self._points, centroids)]) ** 2).sum())


def draw_regions(axes: Sequence[Axis], sample: Sample, rule: str | int, seed: int) -> Regions:
    points = points_of(axes, sample)
    clusterer = Clusterer(points, sample, seed)
    centroids = clusterer.centroids(_region_count(rule, sample, clusterer))
    people = sample.people_in(_assign(points, centroids), len(centroids))
    # Rounding to the grid can move people at a border. Dropping a region only enlarges the others.
    centroids = centroids[people >= min(limits.MIN_PEOPLE, people.max())]
    if len(centroids) == 1:
        return Regions((), ((),), (len(sample),))
    people = np.bincount(_assign(points, centroids))
    steps = tuple(map(tuple, centroids.astype(int).tolist()))
    return Regions(tuple(axes), steps, tuple(people.tolist()))


def _assign(points: Points, centroids: Floats) -> Indices:
    runs = (points[rows].astype(float) for rows in chunks(len(points)))
    return np.concatenate([nearest(each, centroids) for each in runs])


def _region_count(rule: str | int, sample: Sample, clusterer: Clusterer) -> int:
    if isinstance(rule, int):
        return rule
    per_group = len(sample) // sample.groups.neutral
    if rule == "auto":
        return max(1, min(AUTO_REGIONS, per_group // AUTO_ROWS_PER_GROUP))
    most = min(SEARCHED_REGIONS, per_group // SEARCHED_ROWS_PER_GROUP, clusterer.most)
    if most <= 2:
        return max(1, most)
    return (log_means if rule == "log_means" else elbow)(clusterer.squared_error, most)


def log_means(squared_error: Callable[[int], float], most: int) -> int:
    """LOG-Means (Fritz, Behringer and Schwarz, 2020): bisect where the error falls most."""
    error = cache(lambda k: squared_error(k) + 1e-9)
    tried = [1, (1 + most) // 2, most]
    while True:
        pairs = pairwise(tried)
        low, high = max(pairs, key=lambda pair: error(pair[0]) / error(pair[1]))
        if high - low == 1:
            return high
        tried = sorted([*tried, (low + high) // 2])


def elbow(squared_error: Callable[[int], float], most: int) -> int:
    """Give the k whose error lies furthest below the line from the first k to the last."""
    errors = np.array(in_parallel(squared_error, range(1, most + 1)))
    return 1 + int(np.argmax(np.linspace(errors[0], errors[-1], most) - errors))


def draw_partitions(
    points: Points, sample: Sample, sizes: Sequence[int], seed: int
) -> list[Indices]:
    """Cut the rows into parts of similar people, once for each number of parts in `sizes`."""
    clusterer = Clusterer(points, sample, seed)

    def partition(attempt: int) -> Indices:
        centroids = clusterer.centroids(sizes[attempt], attempt=attempt + 1, steps=15)
        return _assign(points, centroids).astype(np.uint8)

    return in_parallel(partition, range(len(sizes)))


def with_neighbours(regions: Regions, sample: Sample) -> tuple[Indices, Indices]:
    """Give the rows that each region is assessed on, and that region for each of them.

    These are its own rows and, for each group that it lacks, the rows nearest its centroid.
    """
    points = points_of(regions.axes, sample)
    centroids = np.array(regions.centroids, float)
    rows, region_of = [np.arange(len(sample))], [_assign(points, centroids)]
    for group in range(sample.groups.neutral):
        members = np.flatnonzero(sample.group_of == group)
        for region in np.setdiff1d(np.arange(len(regions)), region_of[0][members]):
            distances = ((points[members] - centroids[region]) ** 2).sum(axis=1)
            rows.append(members[np.argsort(distances, kind="stable")[:NEIGHBOURS]])
            region_of.append(np.full(len(rows[-1]), region))
    return np.concatenate(rows), np.concatenate(region_of)
