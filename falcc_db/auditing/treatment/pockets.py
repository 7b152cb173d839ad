"""Search for pockets: a few conditions under which like people are treated differently.

Every pocket that could be stated is given a share of the risk of a false alarm beforehand, and a
simpler one a larger share. A pocket counts if its p-value is below its share, so the risk holds
however many of them the search looks at.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from math import factorial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtri_exp
from scipy.stats import chi2

from falcc_db.auditing.treatment.conditions import Condition, coarse_conditions, variants_of
from falcc_db.auditing.treatment.pair import Pair
from falcc_exporters.arrays import Floats, Mask

MOST_CONDITIONS, MOST_POCKETS, MOST_PARTS = 3, 3, 30
SHARES = MOST_CONDITIONS + 1
"""The risk is divided evenly among the pockets of each length, and the tests of whole columns."""
BEAM, TESTED = 80, 6
"""At each length, this many pockets are extended, and this many get the exact test."""
BREVITY, LEAST_GAIN = 1.5, 0.2
"""In wording a pocket, a condition must bring this many times the evidence that its share costs,
and this part of the whole. A strong pocket would otherwise be cut down to its worst corner."""
Conditions: TypeAlias = tuple[Condition, ...]


class Pocket(NamedTuple):
    conditions: Conditions
    inside: Mask
    log_risk: float
    """The log of its p-value over its share of the risk."""


def find_pockets(pair: Pair, controls: pd.DataFrame, risk: float, least: float) -> Iterator[Pocket]:
    """Yield pockets whose gap is at least `least`. Each is sought outside the earlier ones."""
    search, surprise = _Search(controls), pair.got - pair.due
    left = pair.has_like.copy()
    for turn in range(MOST_POCKETS + 1):
        evidence = _Evidence(pair, surprise, left)
        found = search.strongest(evidence)
        if found is None or found.log_risk > np.log(risk):
            return
        conditions = search.reworded(found.conditions, evidence)
        inside = search.inside(conditions)
        # A gap that is everywhere is also in every large part, which does not make that a pocket.
        if turn == 0 and evidence.log_p_value(left) <= found.log_risk:
            surprise = surprise - _common_gap(pair, surprise, left)
            continue
        gap = pair.gap(inside & left).estimate
        # Once a common gap is taken out, people who are treated alike stand out too.
        if abs(gap) >= least and gap * evidence.gains[inside].sum() > 0:
            yield Pocket(conditions, inside, found.log_risk)
        left = left & ~inside


def _common_gap(pair: Pair, surprise: Floats, among: Mask) -> Floats:
    """The group's part of the surprises, if its gap were in proportion to the doubt everywhere."""
    is_chance = np.isin(pair.got, (0, 1)).all()
    shape = pair.due * (1 - pair.due) if is_chance else np.ones(len(surprise))
    excess = pair.weights * among * (pair.in_group - pair.propensity)
    return pair.in_group * shape * (excess @ surprise) / (excess @ (shape * pair.in_group))


class _Evidence:
    """Each person's part in the statistic and in its variance, which add up over a pocket.

    Those who are not `among` the people left add only to the variance, so a pocket avoids them.
    """

    def __init__(self, pair: Pair, surprise: Floats, among: Mask) -> None:
        self.pair, self.surprise, self.among = pair, surprise, among
        scores, chance = pair.weights * surprise * pair.has_like, pair.propensity
        self.gains = (scores * among * (pair.in_group - chance)).astype(np.float32)
        self._variances = (scores**2 * chance * (1 - chance)).astype(np.float32)
        # Without this, a pocket of two people with large surprises would lead the search.
        self._floor = float(self._variances.max()) + 1e-12

    def strength(self, masks: Any, inside: Any = True) -> Floats:
        """For each of the masks within `inside`, give about the negative log of the p-value.

        Either may be one mask or several. This is rough, but quick enough to search by.
        """
        gains, variances = ((inside * each) @ masks.T for each in (self.gains, self._variances))
        return gains**2 / (variances + self._floor) / 2

    def log_p_value(self, inside: Mask) -> float:
        return self.pair.log_p_value(self.surprise, inside & self.among)


class _Search:
    def __init__(self, controls: pd.DataFrame) -> None:
        self.controls = controls
        self._holds = cache(lambda condition: condition.holds(controls))
        by_column = {name: coarse_conditions(values) for name, values in self.controls.items()}
        columns = sum(map(bool, by_column.values()))
        self._costs = {name: np.log(columns * len(c)) for name, c in by_column.items() if c}
        self._all = [condition for each in by_column.values() for condition in each]
        self._masks = np.array(list(map(self._holds, self._all)), np.float32)

    def inside(self, conditions: Conditions) -> Mask:
        everyone = np.ones(len(self.controls), bool)
        return np.logical_and.reduce([everyone, *map(self._holds, conditions)])

    def _cost(self, conditions: Conditions) -> float:
        """The negative log of a pocket's share. Each length and each column has the same."""
        orders = factorial(len(conditions))
        return sum(self._costs[c.column] for c in conditions) + np.log(SHARES / orders)

    def _extensions(self, beam: Sequence[Conditions], evidence: _Evidence) -> list[Conditions]:
        """The strongest pockets that add one condition to one of the beam, in order."""
        inside = np.array(list(map(self.inside, beam)))
        merits = evidence.strength(self._masks, inside) - [self._costs[c.column] for c in self._all]
        merits -= np.array(list(map(self._cost, beam)))[:, None]
        found: dict[frozenset[Condition], Conditions] = {}
        for flat in np.argsort(-merits, axis=None, kind="stable")[: 4 * BEAM]:
            start, added = beam[flat // len(self._all)], self._all[flat % len(self._all)]
            if added not in start:
                found.setdefault(frozenset([*start, added]), (*start, added))
        return list(found.values())[:BEAM]

    def strongest(self, evidence: _Evidence) -> Pocket | None:
        beam: list[Conditions] = [()]
        tested = []
        for _ in range(MOST_CONDITIONS):
            if not (self._all and (beam := self._extensions(beam, evidence))):
                break
            for conditions in beam[:TESTED]:
                inside = self.inside(conditions)
                log_risk = evidence.log_p_value(inside) + self._cost(conditions)
                tested.append(Pocket(conditions, inside, log_risk))
        tested += (self._along(name, evidence) for name in self._costs)
        return min(tested, key=lambda pocket: pocket.log_risk, default=None)

    def _along(self, column: str, evidence: _Evidence) -> Pocket:
        """Test a column's categories or quartiles together, since gaps that cancel out can each be
        too weak alone. Its strongest condition stands for it."""
        values = self.controls[column]
        if values.dtype.kind == "f":
            values = values.rank(pct=True) // 0.2501
        parts = pd.factorize(values, use_na_sentinel=False)[0]
        order = np.argsort(-np.bincount(parts), kind="stable")[:MOST_PARTS]
        logs = [evidence.log_p_value(parts == part) for part in order]
        statistic = (ndtri_exp(np.array(logs) - np.log(2)) ** 2).sum()
        log_risk = chi2.logsf(statistic, len(logs)) + np.log(SHARES * len(self._costs))
        own = [n for n, condition in enumerate(self._all) if condition.column == column]
        best = (self._all[own[evidence.strength(self._masks[own]).argmax()]],)
        return Pocket(best, self.inside(best), log_risk)

    def reworded(self, conditions: Conditions, evidence: _Evidence) -> Conditions:
        """Move the cuts, and add or drop a condition or a category, while that fits better.

        The test is over by now, so this only describes the pocket.
        """
        least = LEAST_GAIN * float(evidence.strength(self.inside(conditions)))

        def merit(each: Conditions) -> float:
            costs = (max(BREVITY * (self._costs[c.column] + c.extra_cost), least) for c in each)
            return float(evidence.strength(self.inside(each))) - sum(costs)

        while True:
            nearby = [conditions]
            for number, condition in enumerate(conditions):
                others = conditions[:number] + conditions[number + 1 :]
                variants = variants_of(condition, self.controls[condition.column])
                nearby += [*[others] * bool(others), *((*others, variant) for variant in variants)]
            if len(conditions) < MOST_CONDITIONS:
                strengths = evidence.strength(self._masks, self.inside(conditions))
                added = np.argsort(-strengths)[:TESTED]
                nearby += [(*conditions, self._all[number]) for number in added]
            best = max(nearby, key=merit)
            if set(best) == set(conditions):
                return tuple(sorted(conditions, key=lambda c: [*self.controls].index(c.column)))
            conditions = best
