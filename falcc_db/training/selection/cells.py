"""Cut the rows by partition and group, and tally their decisions.

A tally is the true and the false positives of one cell and group. The objective reads decisions
only through tallies, so one formula serves both soft decisions and hard ones.
"""

from collections.abc import Sequence

import numpy as np

from falcc_db.training.data.sample import Sample
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.matrices import Design, OneHot, logistic
from falcc_exporters.arrays import Floats, Indices, Mask


class Cells:
    """A cell is one part of one partition. Cell 0 is the whole table.

    `partitions` pairs each row's part with that partition's weight in the bias. `outcomes` may be
    probabilities. `caution` scales the sampling variance that is added to each squared disparity,
    so that one in a small cell counts as the uncertain estimate that it is.
    """

    def __init__(
        self,
        sample: Sample,
        outcomes: Floats,
        partitions: Sequence[tuple[Indices, float]],
        caution: float,
    ) -> None:
        self.sample, self.outcomes, self.caution = sample, outcomes, caution
        self._counted = np.array([outcomes, 1 - outcomes]) * sample.weights
        groups, weights, members = sample.group_count, [], []
        for part_of, weight in partitions:
            sizes = np.bincount(part_of, sample.weights)
            weights.append(sizes / sizes.sum() * weight)
            codes = (part_of * np.intp(groups) + sample.group_of).astype(np.int32)
            members.append(OneHot(codes, len(sizes) * groups))
        self.weights, self._members = np.concatenate(weights), Design(members)
        self.shape = (len(self.weights), groups)
        self.people = self._members.sums(np.ones(len(sample))).reshape(self.shape)
        self.totals = self.tally(np.ones(len(sample)))
        self._usual: dict[float, Floats] = {}

    def usual(self, goal: Goal) -> Floats:
        """Give the tallies of the softened decisions that accuracy alone would make."""
        if goal.threshold not in self._usual:
            gains = (self.outcomes - goal.threshold) / goal.temperature
            self._usual[goal.threshold] = self.tally(logistic(gains))
        return self._usual[goal.threshold]

    def tally(self, decisions: Floats) -> Floats:
        """Give the tallies by cell, group and outcome."""
        sums = [self._members.sums(decisions * counted) for counted in self._counted]
        return np.column_stack(sums).reshape(*self.shape, 2)

    def tally_some(self, rows: Indices, decisions: Mask) -> tuple[Indices, Floats]:
        """Tally several ways to decide some rows, in the pairs of cell and group that they reach.

        Return the flat numbers of those pairs, and the tallies by way, pair and outcome.
        """
        true, false = (
            self._members.coded_sums(rows, np.multiply(decisions.T, counted[rows, None], order="C"))
            for counted in self._counted
        )
        return true[0], np.stack([true[1].T, false[1].T], axis=-1)

    def per_row(self, slopes: Floats) -> Floats:
        """Turn slopes by tally into slopes by each row's decision."""
        true, false = (self._members @ each for each in slopes.reshape(-1, 2).T)
        return true * self._counted[0] + false * self._counted[1]
