"""Whether some people's outcomes are worse than training expects, beyond chance and by enough."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri, rel_entr

from falcc_db.limits import MIN_PEOPLE
from falcc_db.metrics import auc
from falcc_exporters.arrays import Floats, Indices

LARGE_ODDS, LARGE_FALL = 1.3, 0.05
"""Decay matters from this factor on the odds of the bad outcome, or from this fall in AUC."""
RULED_OUT = 2
"""A model holds only if the outcomes are enough to rule out this factor on the odds."""
LEAST_KNOWN, NEARLY_ALL, LEVEL = 1 / 3, 0.9, 0.95


class Outcomes(NamedTuple):
    """Counts of people, each with one outcome and one band of probability."""

    bands: Floats
    weights: Floats
    squares: Floats
    """The sums of the squared weights."""
    turned_out: Floats
    arrived: Floats
    """The share of the outcomes of the count's segment that have arrived."""
    expected: Floats
    """The first column has the chance of the outcome 1 by training. Each other column has that
    chance with one of training's errors."""

    def take(self, rows: Indices) -> "Outcomes":
        return Outcomes(*(each[rows] for each in self))

    def rates(self) -> Floats:
        """The rate of the outcome 1, and then that of each column of `expected`."""
        return np.asarray(self.weights @ self._chances / (self.weights.sum() or np.nan))

    def aucs(self) -> Floats:
        """The AUC, and then what each column of `expected` gives for the very same people.

        Training's own AUC would not do, since it is lower among the approved than among everyone,
        and moves with the mix of people.
        """
        ranks, columns = np.unique(self.bands, return_inverse=True)[1], self._chances.T
        ones = np.array([np.bincount(ranks, self.weights * each) for each in columns])
        return auc(ones, np.bincount(ranks, self.weights) - ones)

    @property
    def _chances(self) -> Floats:
        return np.column_stack([self.turned_out, self.expected])

    @property
    def people(self) -> float:
        """How many people with equal weights would give as sure a rate."""
        return float(self.weights.sum() ** 2 / (self.squares.sum() or np.inf))


def excess(outcomes: Outcomes, bad: int, risk: float, doubt: float) -> bool | None:
    """Whether the outcome `bad` is too common, or None if that can be neither shown nor ruled out.

    `risk` is that of a false alarm, and `doubt` that of a false all-clear. Bad outcomes often
    arrive first, so an excess counts only if it would stand with every awaited outcome a good one.
    """
    rate, expected, *others = outcomes.rates() if bad else 1 - outcomes.rates()
    odds, people = logit(expected), outcomes.people
    error = float(np.linalg.norm(logit(others) - odds))
    arrived = outcomes.weights.sum() / (outcomes.weights / outcomes.arrived).sum()

    def is_high(share: float) -> bool:
        is_large = logit(share) >= odds + np.log(LARGE_ODDS)
        return bool(is_large and _distance(share, odds, people, error) > -ndtri(risk))

    if is_high(rate * arrived):
        return True
    is_low = _distance(rate, odds + np.log(RULED_OUT), people, error) < ndtri(doubt)
    return False if is_low and not is_high(rate) else None


def _distance(rate: float, log_odds: float, people: float, error: float) -> float:
    """How many standard errors the rate lies above the log-odds, whose own is `error`.

    Chance is judged by the likelihood ratio, which holds for rare outcomes too.
    """
    expected = expit(log_odds)
    deviance = 2 * people * (rel_entr(rate, expected) + rel_entr(1 - rate, 1 - expected))
    apart = logit(rate) - log_odds
    return float(
        apart and np.sign(apart) / np.sqrt(1 / max(deviance, 1e-12) + (error / apart) ** 2)
    )


def ranks_worse(outcomes: Outcomes, risk: float) -> bool:
    """The AUC's variance is Hanley and McNeil's, in Newcombe's symmetric form."""
    actual, expected, *others = outcomes.aucs()
    people, rate = outcomes.people, outcomes.rates()[0]
    if people * min(rate, 1 - rate) < MIN_PEOPLE:
        return False
    shared = (1 - expected) / (2 - expected) + expected / (1 + expected)
    variance = expected * (1 - expected) * (1 + (people / 2 - 1) * shared)
    variance = variance / (people**2 * rate * (1 - rate)) + np.sum((others - expected) ** 2)
    return bool(expected - actual >= max(LARGE_FALL, -ndtri(risk) * np.sqrt(variance)))


def arrivals(due: pd.Series, known: pd.Series) -> pd.DataFrame:
    """For each segment, the share of its outcomes that have `arrived`, and whether it `is_open`.

    Of the people who are `due` one, some never get an outcome, as if they turn the loan down. That
    shows as a level at which most months stop. Without such a level, all are taken to be awaited.
    """
    share = (known / due).fillna(1.0)
    chance = 2 * np.sqrt((known + 1) * (due - known + 1) / (due + 2) ** 3)
    is_started = (due > 0) & (share >= LEAST_KNOWN)
    is_level = is_started & (share + chance >= LEVEL * (share - chance)[is_started].max())
    fullest = known[is_level].sum() / (due[is_level].sum() or np.nan)
    are_periods = due.index.str.contains(r"(?:19|20)\d\d").mean() > 0.5
    has_stopped = are_periods and is_level.sum() >= max(3, is_started.sum() / 2)
    return pd.DataFrame(
        {
            "arrived": (share / (fullest if has_stopped else 1)).clip(1e-9, 1),
            "is_open": (share < LEAST_KNOWN) | (share + chance < NEARLY_ALL * fullest),
        }
    )
