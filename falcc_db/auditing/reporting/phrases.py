"""The small pieces of which an audit's sentences are made."""

from collections.abc import Callable, Sequence
from typing import Any

from falcc_db.auditing.measurements import Measurements

MOST_LISTED, MOST_SENTENCES = 5, 3
HIDDEN = "Its figures are withheld, since they could tell on a few people."


def favour(found: Measurements) -> str:
    """What the rates count. A score alone has no decisions, so its better half stands in."""
    if found.score and not found.decision:
        return f"{found.score} {found.favorable}"
    return "the favourable decision"


def interval(row: Any, found: Measurements, show: Callable[[float], str]) -> str:
    limits = f"{show(row.adjusted_low)} to {show(row.adjusted_high)}"
    return f"{100 * found.confidence:g}% interval {limits}"


def p_value(chance: float) -> str:
    return "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"


def listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_LISTED
    return "; ".join(names[:MOST_LISTED]) + (f"; and {more:,} more" if more > 0 else "")


def first_few(sentences: Sequence[str]) -> list[str]:
    more = len(sentences) - MOST_SENTENCES
    return [*sentences[:MOST_SENTENCES], *[f"The same goes for {more:,} more."] * (more > 0)]
