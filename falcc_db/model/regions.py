"""Regions of similar people: each person belongs to the nearest centroid.

People and centroids lie on a grid of whole numbers. Distances are then exact in any order of
addition, so that NumPy and every SQL engine agree on the nearest centroid, ties included.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from falcc_exporters.arrays import Floats, Indices
from falcc_exporters.scorer import Columns, OneOf

STEPS_PER_DEVIATION = 256
REACH = 4 * STEPS_PER_DEVIATION
"""Coordinates stop at four standard deviations, so that outliers get no region of their own."""


@dataclass(frozen=True)
class Axis:
    """One coordinate: a number, or whether a text column holds `category`."""

    column: str
    origin: float
    scale: float
    reach: int = REACH
    category: str | None = None

    def place(self, numbers: Floats) -> Floats:
        """Give the coordinate of each number. A missing value lies at the origin."""
        steps = np.floor(((numbers - self.origin) * self.scale).clip(-self.reach, self.reach))
        steps[np.isnan(steps)] = 0
        return steps

    def read(self, values: pd.DataFrame | Columns) -> Floats:
        if self.category is None:
            return Columns.of(values).numbers(self.column)
        return Columns.of(values).holds(OneOf(self.column, (self.category,))).astype(float)


def coordinates(axes: Sequence[Axis], values: pd.DataFrame | Columns, dtype: str = "f8") -> Floats:
    """They are small whole numbers, so a `dtype` of 16 bits holds them too."""
    points = np.empty((len(values), len(axes)), dtype, order="F")
    for position, axis in enumerate(axes):
        points[:, position] = axis.place(axis.read(values))
    return points


def nearest(points: Floats, centroids: Floats) -> Indices:
    """Find the nearest centroid of each point. A tie goes to the first one."""
    return ((centroids**2).sum(axis=1) - 2 * (points @ centroids.T)).argmin(axis=1)


@dataclass(frozen=True)
class Regions:
    axes: tuple[Axis, ...]
    centroids: tuple[tuple[int, ...], ...]
    people: tuple[int, ...]
    """How many training rows each region held."""

    def __len__(self) -> int:
        return len(self.centroids)

    def assign(self, values: pd.DataFrame | Columns) -> Indices:
        return nearest(coordinates(self.axes, values), np.array(self.centroids, dtype=float))
