"""Count outcomes in overlapping sets of people, so that no arithmetic reveals those of a few.

A reader can work out every linear combination of the published sums. If one rested on some people
alone, their leverages on those sums would add up to at least 1. So a sum is published only while
the nine largest leverages add up to less. An audit's `Sums` is sharper, but it searches through
the cells that the sets make, and a scorecard's lines make nearly as many cells as there are people.
"""

import numpy as np

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.evidence import Tally
from falcc_db.profile.people import count_people
from falcc_db.training.data.sample import Sample
from falcc_db.training.operating_point import MIN_ROWS_FOR_RATIO
from falcc_exporters.arrays import Floats, Mask

MOST_CELLS = 6_000_000
"""Beyond this many rows times sums, a random part of the rows is counted."""
ROUNDING = 1e-6


class Tallies:
    """`rows` are those that count, all of which have an outcome."""

    def __init__(self, sample: Sample, most_sums: int) -> None:
        most_sums += sample.group_count + 1
        rows = np.random.default_rng(0).permutation(np.flatnonzero(sample.has_outcome))
        rows = np.sort(rows[: MOST_CELLS // most_sums])
        # The summary gives the outcomes of each large group, and a total would give the rest's.
        groups, persons = sample.group_of[rows], sample.person_of[rows]
        sizes = count_people(persons, groups, sample.group_count)
        groups = np.where(sizes[groups] < MIN_ROWS_FOR_RATIO, -1, groups)
        counts = (groups >= 0) | (len(set(persons[groups < 0])) >= MIN_ROWS_FOR_RATIO)
        self.rows, groups, self._persons = rows[counts], groups[counts], persons[counts]
        self.weights, self._outcomes = sample.weights[self.rows], sample.outcomes[self.rows]
        self._basis, self._rank = np.empty((most_sums, len(groups))), 0
        self._leverages = np.zeros(len(groups))
        for group in np.unique(groups):
            self._offer(groups == group, is_known=True)

    def of(self, people: Mask, chances: Floats | None = None) -> Tally | None:
        """Publish these people's outcomes, or give None if that is not safe."""
        count = int(np.count_nonzero(np.bincount(self._persons[people])))
        if count < MIN_PEOPLE or not self._offer(people):
            return None
        weights = self.weights[people]

        def mean(values: Floats) -> float:
            return float(np.average(values[people], weights=weights))

        share = float(weights.sum() / self.weights.sum())
        predicted = None if chances is None else mean(chances)
        return Tally(count, share, mean(self._outcomes), predicted)

    def _offer(self, people: Mask, *, is_known: bool = False) -> bool:
        """Add what is new in this sum to an orthonormal basis of the published ones."""
        basis, new = self._basis[: self._rank], people * self.weights
        new /= np.linalg.norm(new)
        new -= (basis @ new) @ basis
        if (length := np.linalg.norm(new)) < ROUNDING:
            return True
        leverages, few = self._leverages + (new / length) ** 2, MIN_PEOPLE - 1
        by_person = np.bincount(self._persons, leverages)
        if not is_known and np.partition(by_person, -few)[-few:].sum() > 1 - ROUNDING:
            return False
        self._basis[self._rank], self._leverages = new / length, leverages
        self._rank += 1
        return True
