"""Find exact split points: the last 64-bit number that a library sends to the left."""

import math
import struct
import sys
from collections.abc import Callable

import numpy as np

LARGEST = sys.float_info.max


def float32_limit(threshold: float, *, strict: bool = False) -> float:
    """Return the last double that is at most `threshold` once it is rounded to 32 bits.

    With `strict`, the rounded number must be below the threshold.
    """
    with np.errstate(over="ignore"):
        below = np.float32(threshold)
        if float(below) > threshold or (strict and float(below) == threshold):
            below = np.nextafter(below, np.float32(-np.inf))
        middle = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
        # The midpoint itself rounds to whichever neighbour is even.
        return middle if np.float32(middle) == below else math.nextafter(middle, -math.inf)


def last_passing(passes: Callable[[float], bool], guess: float) -> float | None:
    """Find the largest finite double that passes a test which holds only up to some point.

    The answer is None if no finite double passes. A good guess only makes the search short.
    """
    if passes(LARGEST):
        return LARGEST
    if not passes(-LARGEST):
        return None
    top = _rank(LARGEST)
    low = high = _rank(guess) if math.isfinite(guess) else 0
    stride = 1
    while not passes(_double(low)):
        low, high, stride = max(low - stride, -top), low, stride * 2
    while passes(_double(high)):
        low, high, stride = high, min(high + stride, top), stride * 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if passes(_double(middle)) else (low, middle)
    return _double(low)


def _rank(number: float) -> int:
    """Number the doubles in order, so that neighbours differ by one and zero is 0."""
    rank = struct.unpack("<q", struct.pack("<d", abs(number)))[0]
    return -rank if number < 0 else rank


def _double(rank: int) -> float:
    return math.copysign(struct.unpack("<d", struct.pack("<q", abs(rank)))[0], rank)
