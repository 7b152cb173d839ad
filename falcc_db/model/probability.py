"""From a score to a probability, by a rising map that is straight between its knots.

Every pool member has its own knots, which are scores, and all members reach the same probability
at their n-th knot. One of the knots is the member's cut-off, at the same place for all members, so
that no probability contradicts a decision. Only look-ups and arithmetic are used, because engines
disagree on the last bit of `exp` and `log`.
"""

from collections.abc import Sequence

import numpy as np

from falcc_exporters.arrays import Floats


def slopes_of(knots: Sequence[float], levels: Sequence[float]) -> Floats:
    """How steeply the probability rises from each knot to the next."""
    return np.diff(levels) / np.diff(knots)


def probabilities_of(scores: Floats, knots: Sequence[float], levels: Sequence[float]) -> Floats:
    """The probability of each score. `levels` holds the probability at each knot."""
    # A score on a knot belongs to the piece below it, as a score on the cut-off does.
    piece = np.searchsorted(knots[1:-1], scores, side="left")
    start, low, high = np.take(knots, piece), np.take(levels, piece), np.take(levels, piece + 1)
    # The bounds stop the outer pieces, and keep rounding from passing the next piece's start.
    return np.clip(low + (scores - start) * slopes_of(knots, levels)[piece], low, high)
