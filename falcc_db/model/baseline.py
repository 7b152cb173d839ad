"""What training remembers of its people, for drift and reasons: averages, and nobody's row."""

from dataclasses import dataclass

import numpy as np


def just_below(value: float) -> float:
    """The edge that gives `value` a bin of its own. It is below the value in 32 bits too."""
    return float(np.nextafter(np.float32(value), np.float32(-np.inf)))


@dataclass(frozen=True)
class Distribution:
    """How one column's values were spread over bins.

    A number's bins end at `edges`, inclusive, and one more holds what lies above. Text and
    sensitive values get a bin for each of the column's first categories, and one for the rest.
    The last bin holds the gaps.
    """

    column: str
    edges: tuple[float, ...]
    shares: tuple[float, ...]


@dataclass(frozen=True)
class Averages:
    """One scorer on the people of a benchmark."""

    unit: float
    """The size of a point, the whole number that reasons are counted in."""
    terms: tuple[float, ...]
    """The mean of each term's column."""
    splits: tuple[tuple[int, ...], ...]
    """For each tree and each of its `splits`, the mean points if all these people started there."""


@dataclass(frozen=True)
class Benchmark:
    """The people who were given one decision. Reasons compare a person with them."""

    decision: int
    scorers: tuple[Averages, ...]


@dataclass(frozen=True)
class Baseline:
    """A share that would describe fewer than ten people is stored as 0."""

    regions: tuple[float, ...]
    groups: tuple[float, ...]
    decisions: tuple[float, ...]
    columns: tuple[Distribution, ...]
    benchmarks: tuple[Benchmark, ...]
    """For the favourable decision, or for both if training was not told which that is."""
