"""Find what a model stores of a number column: its typical value, its bounds and its bands.

Each figure comes from at least ten people, so that none is one person's own value.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from falcc_db.limits import MIN_PEOPLE
from falcc_db.profile.codes import WILD_JUMP
from falcc_db.profile.people import first_rows
from falcc_db.schema.columns import LARGEST
from falcc_exporters.arrays import Floats, Indices

WILD_SHARE = 0.02
"""Wild values are looked for among this share of the people at each end."""
MARGINS = (2, 20)
"""The room beyond the outermost people lies between these, in widths of the whole column."""
DATE_MARGIN = 0.5
SMALLEST_SHARE = 1 / 20
"""An amount that keeps away from zero may fall to this share of the lowest ones in training."""
BANDS = 3
BAND_SLACK = 0.05
"""An edge may move past this share of the people to reach a round number."""


def typical_of(numbers: Floats, person_of: Indices) -> float:
    ordered = np.sort(numbers[first_rows(person_of)])
    return mean_around(ordered, len(ordered) // 2)


def mean_around(ordered: Floats, position: int) -> float:
    """Give the mean of the ten people around a median or decile, which is one person's value."""
    around = ordered[max(0, position - MIN_PEOPLE // 2) :][:MIN_PEOPLE]
    return float(around[0] if around[0] == around[-1] else around.mean())


def bounds_of(numbers: Floats, person_of: Indices, *, is_date: bool) -> tuple[float, float]:
    """Give the range that training gives a basis for, with room for a longer tail than it saw."""
    if first_rows(person_of).all():
        lows = highs = np.sort(numbers)
    else:
        by_person = pd.Series(numbers).groupby(person_of)
        lows, highs = np.sort(by_person.min()), np.sort(by_person.max())
    lows, highs = -_without_wild(-lows[::-1])[::-1], _without_wild(highs)
    least, most = lows[0], highs[-1]
    lows, highs = lows[lows <= most], highs[highs >= least]
    if np.isin(lows, (0, 1)).all() and np.isin(highs, (0, 1)).all():
        return 0.0, 1.0
    bottom, top = lows[:MIN_PEOPLE].mean(), highs[-MIN_PEOPLE:].mean()
    width = max(top - bottom, (most - least) / MIN_PEOPLE) or abs(top) or 1.0
    if is_date:
        low, high = bottom - DATE_MARGIN * width, top + DATE_MARGIN * width
    else:
        low, high = bottom - _margin(-lows[::-1]) * width, top + _margin(highs) * width
    low, high = _rounded(low, width, math.floor), _rounded(high, width, math.ceil)
    if not is_date:
        low = max(low, _floor_near_zero(lows, width))
    return max(low, -LARGEST), min(high, LARGEST)


def _without_wild(rising: Floats) -> Floats:
    """Drop the few highest values if they stand far apart, as 999999999 for "unknown" does."""
    few = min(max(MIN_PEOPLE - 1, int(WILD_SHARE * len(rising))), len(rising) // 4)
    tail = rising[len(rising) - few - 1 :]
    widths = tail[:-1] - rising[few]
    for jump in np.flatnonzero((widths > 0) & (np.diff(tail) > WILD_JUMP * widths)):
        beyond = tail[jump + 1 :]
        # Many different values far out are a kind of people, such as the few with a large gain.
        if len(np.unique(beyond)) < MIN_PEOPLE:
            return rising[: -len(beyond)]
    return rising


def _margin(rising: Floats) -> float:
    """The further the highest people lie beyond the merely high, the more room the tail needs."""
    middle = rising[len(rising) // 2]
    rank = min(max(3 * MIN_PEOPLE, len(rising) // 100), len(rising) // 4)
    highest, high = rising[-MIN_PEOPLE:].mean() - middle, rising[-rank - 1] - middle
    if high <= 0:
        return MARGINS[int(highest > 0)]
    return float(np.clip(MARGINS[0] * highest / high, *MARGINS))


def _floor_near_zero(rising: Floats, width: float) -> float:
    """Give the bound that zero sets. It catches an income in thousands, or a code such as -999."""
    middle = len(rising) // 2
    tenth, hundredth = rising[min(MIN_PEOPLE - 1, middle)], rising[min(10 * MIN_PEOPLE, middle)]
    # Zero is a natural value for a share or a small count, even if training did not see it.
    is_amount = tenth > (10 if np.all(rising == np.floor(rising)) else 1)
    nears_zero = np.any((rising > SMALLEST_SHARE * tenth) & (rising < tenth / 4))
    if is_amount and hundredth < 3 * tenth and not nears_zero:
        floor = SMALLEST_SHARE * rising[rising >= tenth / 4][:MIN_PEOPLE].mean()
        return _rounded(floor, floor, math.floor)
    if rising[0] >= 0:
        return _rounded(-width / 1000, width / 1000, math.floor)
    return -LARGEST


def _rounded(number: float, scale: float, direction: Callable[[float], int]) -> float:
    """Round to the second digit of `scale`."""
    exponent = math.floor(math.log10(max(scale, abs(number) * 1e-12, 1e-300))) - 1
    return float(f"{direction(number / 10.0**exponent)}e{exponent}")


def edges_of(numbers: Floats, headcounts: Floats) -> tuple[float, ...]:
    """Round numbers that cut the people into a few bands of about the same size."""
    order = np.argsort(numbers)
    rising, reached = numbers[order], np.cumsum(headcounts[order]) / headcounts.sum()
    above_least = rising[rising > rising[0]]
    edges = set()
    for share in np.arange(1, BANDS) / BANDS:
        around = rising[np.searchsorted(reached, [share - BAND_SLACK, share + BAND_SLACK])]
        # An edge on the least value would leave the first band empty.
        edges.add(_roundest(*np.maximum(around, above_least[0] if len(above_least) else rising[0])))
    return tuple(sorted(edges))


def _roundest(low: float, high: float) -> float:
    """Give the number from `low` to `high` that has the fewest digits, best ending in 0 or 5."""
    if low <= 0 <= high:
        return 0.0
    first = math.ceil(math.log10(max(abs(low), abs(high))))
    for exponent in range(first, max(first - 16, -300), -1):
        for step in (5, 1):
            nearest = round((low + high) / 2 / (step * 10.0**exponent)) * step
            if low <= (candidate := float(f"{nearest}e{exponent}")) <= high:
                return candidate
    return float(high)
