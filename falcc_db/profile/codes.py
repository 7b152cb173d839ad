"""Find the numbers that are codes and not amounts, and the amounts that are written as bands."""

import re

import numpy as np

from falcc_db.limits import MIN_PEOPLE
from falcc_db.schema.columns import LARGEST
from falcc_exporters.arrays import Floats, Indices

MOST_CODES = 5
"""Each end of a column has at most this many."""
MANY_VALUES = 20
CLEAR_GAP = 5
"""A common code lies this many of the usual steps beyond the amounts."""
WILD_JUMP = 20
"""A value is wild if it lies this many times the width of all the others beyond them."""
OPEN_END = 0.1
"""A band such as "over 60" is read as this share beyond its edge."""

_CODE = re.compile(r"-[1-9]|-?(?:9+[5-9]|9{2,}\d|([1-8])\1{2,}|77|88)(?:\.9+)?")
_NUMBER = r"[$€£]?(\d[\d,]*(?:\.\d+)?) ?%?"
_BAND = re.compile(
    rf"(?:(?P<below>[<≤]=?|under|up to|less than)|(?P<above>[>≥]=?|over|more than)) ?{_NUMBER}"
    rf"|{_NUMBER}(?: ?(?P<plus>\+|or more|and over)| ?(?:-|–|to) ?(?:<|under )?{_NUMBER})"
)


def codes_in(numbers: Floats, *, any_far_value: bool = False) -> tuple[float, ...]:
    """Find the values at the ends of a column that stand for something, such as "no file".

    A code stands apart from the amounts, and is written as codes are: 999, 8888 or -9. Any other
    value must be common and wildly far off, since a far amount such as a bonus of 0 may be real.
    Where it does no harm to take such an amount for a code, `any_far_value` does so.
    """
    values, counts = np.unique(numbers[np.abs(numbers) <= LARGEST], return_counts=True)
    found: list[float] = []
    # Codes at one end would make those at the other look near, so the top is tried again.
    for sign in (1, -1, 1):
        amounts = ~np.isin(values, found)
        inwards, sizes = values[amounts][::-sign], counts[amounts][::-sign]
        for count in range(min(MOST_CODES, len(inwards) - 2), 0, -1):
            if _are_codes(inwards, sizes, count, any_far_value):
                found += inwards[:count].tolist()
                break
    return tuple(sorted(found))


def _are_codes(inwards: Floats, sizes: Indices, count: int, any_far_value: bool) -> bool:
    """Tell whether the first `count` values, from one end of the column, are all codes."""
    ends, rest, weights = inwards[:count], inwards[count:], sizes[count:]
    gap, step = abs(ends[-1] - rest[0]), np.median(np.abs(np.diff(rest[:MIN_PEOPLE])))
    spread = np.sqrt(np.average((rest - np.average(rest, weights=weights)) ** 2, weights=weights))
    is_varied, written = len(rest) > MANY_VALUES, [f"{end:.15g}" for end in ends]
    if not all(map(_CODE.fullmatch, written)):
        if sizes[:count].min() < MIN_PEOPLE or not is_varied:
            return False
        if any_far_value:
            return bool(gap > spread)
        return bool(ends.all() and gap > WILD_JUMP * np.ptp(rest))
    if sizes[:count].sum() < MIN_PEOPLE:
        return bool(min(map(len, written)) > 2 and gap > max(spread, CLEAR_GAP * step))
    if ends.max() < 0 <= rest.min() and is_varied:
        return bool(gap > step or (count == 1 and sizes[0] > sizes[1]))
    return bool(gap > CLEAR_GAP * step)


def is_band(text: str) -> bool:
    return bool(_BAND.fullmatch(text.strip().lower()))


def band_middle(text: str) -> float | None:
    """Give the number that a text stands for, if it is a number or a band such as 20%-<30%."""
    text = text.strip().lower()
    band = _BAND.fullmatch(text)
    if not band:
        return float(text.rstrip("%")) if re.fullmatch(r"-?\d+(\.\d+)?%?", text) else None
    edges = [float(edge.replace(",", "")) for edge in re.findall(_NUMBER, text)]
    side = bool(band["above"] or band["plus"]) - bool(band["below"])
    return float(np.mean(edges)) * (1 + OPEN_END * side) if edges == sorted(edges) else None
