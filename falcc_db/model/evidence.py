"""What a validator looks for first. Training measures it, because the document has no rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tally:
    """These people have an outcome. Rates are of the label's second value, and are weighted."""

    people: int
    share: float
    """This is their share of all who were counted."""
    rate: float
    predicted: float | None = None


@dataclass(frozen=True)
class Importance:
    """This is what happens when a column's values are shuffled among the people."""

    column: str
    shift: float
    """A person's probability moves this far on average."""
    flipped: float
    """This share of the decisions changes."""


@dataclass(frozen=True)
class Evidence:
    fingerprint: str
    lines: dict[str, Tally | None]
    """The training people who meet each rule of the scorecard, or None if they are withheld.

    The key is the rule's wording, so a release that words rules differently finds no wrong count.
    Everyone meets the empty rule.
    """
    importances: tuple[Importance, ...]
    bands: tuple[Tally, ...]
    """The held-out people, in bands of rising probability."""
    auc_interval: tuple[float, float] | None
