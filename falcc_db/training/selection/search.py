"""Every way of filling the model map uses this scored pool, and this search over blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from falcc_db.model.model import Member
from falcc_db.training.data.sample import Sample
from falcc_db.training.selection.objective import Objective
from falcc_exporters.arrays import Floats, Indices, Mask
from falcc_exporters.scorer import Scorer

ModelMap: TypeAlias = list[list[Member]]
MAX_SWEEPS = 8
GROUPS_AT_ONCE = 6
"""A block's candidates are compared by the bias of this many groups, its own among them."""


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
        """Give the number of each row's block."""
        return self.region_of * self.shape[1] + self.group_of

    def rows(self) -> list[Indices]:
        """Give the rows of each block, region by region."""
        numbers = self.of_rows
        sizes = np.bincount(numbers, minlength=self.shape[0] * self.shape[1])
        return np.split(np.argsort(numbers, kind="stable"), sizes.cumsum()[:-1])


@dataclass(frozen=True)
class ScoredPool:
    scorers: Sequence[Scorer]
    scores: Floats
    """This is the score that each scorer gives to each assessed row."""

    def decisions(self, members: Sequence[Member], rows: Indices) -> Mask:
        scores = {number: self.scores[number, rows] for number in {m.scorer for m in members}}
        return np.array([scores[m.scorer] > m.cutoff for m in members])

    def decide(self, blocks: Blocks, members: Sequence[Member]) -> Floats:
        """Give every row's decision, given a member for each block."""
        block_of = blocks.of_rows
        scorers = np.array([member.scorer for member in members])[block_of]
        cutoffs = np.array([member.cutoff for member in members])[block_of]
        return (self.scores[scorers, np.arange(len(block_of))] > cutoffs).astype(float)


class _Choice:
    """The members that are open to one block, and what each would add to the tallies."""

    def __init__(self, objective: Objective, rows: Indices, decisions: Mask, doubt: float) -> None:
        sample = objective.cells.sample
        # Of the members that decide all these rows alike, only the first is a candidate.
        first_of = {each.tobytes(): n for n, each in reversed(list(enumerate(decisions)))}
        self.numbers = sorted(first_of.values())
        decisions = decisions[self.numbers]
        reached, self._tallies = objective.cells.tally_some(rows, decisions)
        self._cells, self._groups = np.divmod(reached, sample.group_count)
        changed = (decisions != decisions[0]) @ sample.weights[rows] ** 2
        self.doubts, self.chosen = doubt * np.sqrt(changed) / len(sample), 0

    def moved(self, tallies: Floats, column_of: Indices, to: list[int]) -> Floats:
        """Give the tallies after a move to each of some members.

        `tallies` may hold only the first few cells. `column_of` says where each group's are.
        """
        moved, held = np.repeat(tallies[None], len(to), axis=0), self._cells < len(tallies)
        changes = self._tallies[:, held][to] - self._tallies[self.chosen, held]
        moved[:, self._cells[held], column_of[self._groups[held]]] += changes
        return moved


def improve(
    objective: Objective,
    pool: ScoredPool,
    blocks: Blocks,
    candidates: Sequence[Sequence[Member]],
    doubt: float,
) -> list[Member]:
    """Choose the best candidate for one block at a time, starting from each block's first.

    Changing n decisions must gain `doubt * sqrt(n)` rows, since chance alone gains about that.
    """
    choices = {
        block: _Choice(objective, rows, pool.decisions(candidates[block], rows), doubt)
        for block, rows in enumerate(blocks.rows())
        if len(rows)
    }
    members = [block[0] for block in candidates]
    tallies = objective.cells.tally(pool.decide(blocks, members))
    # Comparing every candidate on every group would take time by the square of their number.
    groups = objective.cells.shape[1]
    at_once = groups if blocks.shape[1] == 1 else GROUPS_AT_ONCE
    for _ in range(MAX_SWEEPS):
        before = [choice.chosen for choice in choices.values()]
        for first in range(0, groups, at_once):
            batch = range(first, min(first + at_once, groups))
            open_now = (c for block, c in choices.items() if block % blocks.shape[1] in batch)
            tallies = _sweep(objective, tallies, open_now, batch)
        if before == [choice.chosen for choice in choices.values()]:
            break
    for block, choice in choices.items():
        members[block] = candidates[block][choice.numbers[choice.chosen]]
    return members


def _sweep(
    objective: Objective, tallies: Floats, choices: Iterable[_Choice], batch: range
) -> Floats:
    """Move each choice to its best member for a batch of groups, if that is better for all."""
    everyone = np.arange(tallies.shape[1])
    column_of = np.where(np.isin(everyone, batch), everyone - batch.start, len(batch))
    merge = np.eye(len(batch) + 1)[column_of]
    bias, merged = objective.bias.merged(merge), merge.T @ tallies
    for choice in choices:
        members = list(range(len(choice.numbers)))
        errors = objective.strict_error(choice.moved(tallies[:1], everyone, members)[:, 0])
        errors += choice.doubts
        outcomes = choice.moved(merged, column_of, members)
        best = int((errors + bias.value(outcomes)).argmin())
        if best != choice.chosen:
            both = choice.moved(tallies, everyone, [choice.chosen, best])
            now, then = errors[[choice.chosen, best]] + objective.bias.value(both)
            if then < now - 1e-12:
                choice.chosen, tallies, merged = best, both[1], outcomes[best]
    return tallies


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
