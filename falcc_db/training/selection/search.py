"""What every way of filling the model map shares: the scored pool, and the search over blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from falcc_db.model.model import Member
from falcc_db.training.data.sample import Sample
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.objective import Cells, Objective
from falcc_exporters.arrays import Floats, Indices
from falcc_exporters.scorer import Scorer

ModelMap: TypeAlias = list[list[Member]]
MAX_SWEEPS = 8


@dataclass(frozen=True)
class Blocks:
    """A block is the rows of one region and group, and gets one member of the pool.

    In a blind model a block is a whole region.
    """

    region_of: Indices
    group_of: Indices
    shape: tuple[int, int]

    @classmethod
    def of(cls, sample: Sample, region_of: Indices, regions: int, blind: bool) -> "Blocks":
        if blind:
            return cls(region_of, np.zeros_like(region_of), (regions, 1))
        return cls(region_of, sample.group_of, (regions, sample.group_count))

    @property
    def of_rows(self) -> Indices:
        """The number of each row's block."""
        return self.region_of * self.shape[1] + self.group_of

    def rows(self) -> list[Indices]:
        """The rows of each block, region by region."""
        numbers = self.of_rows
        sizes = np.bincount(numbers, minlength=self.shape[0] * self.shape[1])
        return np.split(np.argsort(numbers, kind="stable"), sizes.cumsum()[:-1])


@dataclass(frozen=True)
class ScoredPool:
    scorers: Sequence[Scorer]
    scores: Floats
    """The score that each scorer gives to each assessed row."""

    def decisions(self, members: Sequence[Member], rows: Indices) -> Floats:
        return np.array([self.scores[m.scorer, rows] > m.cutoff for m in members], float)

    def decide(self, blocks: Blocks, members: Sequence[Member]) -> Floats:
        """Every row's decision, given a member for each block."""
        decisions = np.empty(self.scores.shape[1])
        for rows, member in zip(blocks.rows(), members, strict=True):
            decisions[rows] = self.decisions([member], rows)[0]
        return decisions


class _Choice:
    """The members open to one block, and what each would add to the tallies."""

    def __init__(self, cells: Cells, goal: Goal, rows: Indices, decisions: Floats) -> None:
        reached = cells.members[rows]
        self.cells = np.unique(reached.indices // cells.shape[1])
        self.objective = Objective(cells, goal, self.cells)
        by_outcome = [decisions * outcome for outcome in cells.outcomes[rows].T]
        tallies = np.stack([part @ reached for part in by_outcome], axis=-1)
        tallies = tallies.reshape(len(decisions), *cells.shape, 2)[:, self.cells]
        self._shape = tallies.shape
        self._tallies = sparse.csr_array(tallies.reshape(len(decisions), -1))
        self.changed = np.abs(decisions - decisions[0]) @ cells.sample.weights[rows] ** 2
        self.chosen = 0

    def changes(self) -> Floats:
        """How the tallies move from the chosen member to each other one."""
        tallies = self._tallies.toarray().reshape(self._shape)
        return tallies - tallies[self.chosen]


def improve(
    cells: Cells,
    goal: Goal,
    pool: ScoredPool,
    blocks: Blocks,
    candidates: Sequence[Sequence[Member]],
    doubt: float,
) -> list[Member]:
    """Choose the best candidate for one block at a time, starting from each block's first.

    Changing n decisions must gain `doubt * sqrt(n)` rows, since chance alone gains about that.
    """
    choices = {
        block: _Choice(cells, goal, rows, pool.decisions(candidates[block], rows))
        for block, rows in enumerate(blocks.rows())
        if len(rows)
    }
    members = [block[0] for block in candidates]
    tallies = cells.tally(pool.decide(blocks, members))
    for _ in range(MAX_SWEEPS):
        before = list(members)
        for block, choice in choices.items():
            outcomes = tallies[choice.cells] + choice.changes()
            losses = choice.objective.strict_loss(outcomes)
            losses += doubt * np.sqrt(choice.changed) / len(cells.sample)
            if losses.min() < losses[choice.chosen] - 1e-12:
                choice.chosen = int(losses.argmin())
                tallies[choice.cells] = outcomes[choice.chosen]
                members[block] = candidates[block][choice.chosen]
        if members == before:
            break
    return members


def as_model_map(
    members: Sequence[Member],
    pool: ScoredPool,
    blocks: Blocks,
    sample: Sample,
    for_anyone: Sequence[Member] | None = None,
) -> ModelMap:
    """Lay the members out by region and group, and choose the neutral group's.

    That is the member, of `for_anyone` or else of the region's own, which gives the most people of
    the region the decision that they really get.
    """
    regions, groups = blocks.shape
    model_map = [list(members[r * groups : (r + 1) * groups]) for r in range(regions)]
    if groups > 1:
        decided = pool.decide(blocks, members)
        for region, row in enumerate(model_map):
            rows = np.flatnonzero((blocks.region_of == region) & (blocks.group_of < groups - 1))
            open_to_all = for_anyone or row[:-1]
            agreement = (pool.decisions(open_to_all, rows) == decided[rows]) @ sample.weights[rows]
            row[-1] = open_to_all[int(agreement.argmax())]
    return model_map
