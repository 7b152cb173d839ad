"""Fill the model map from scores: the pool's members are one score cut at many levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from falcc_db.model.model import Member
from falcc_db.training.selection import descent
from falcc_db.training.selection.objective import Objective
from falcc_db.training.selection.search import Blocks, ModelMap, ScoredPool, as_model_map, improve
from falcc_exporters.arrays import Floats

SHARPNESS = 1.5
"""Sharper decisions are nearer to those that will be made, but fewer people then fix a cut-off."""
RUNGS_PER_LOGIT = 64
# The rungs tried on either side of the smooth optimum: close together at first, then far.
RUNGS = (0, *(side * step for step in (1, 3, 7, 13, 21, 32, 48, 72, 128, 256) for side in (-1, 1)))


@dataclass(frozen=True)
class Ladder:
    """One scorer offers as members its score, cut at evenly spaced rungs.

    `score * slope + shift` is the log-odds of a softened decision.
    """

    scorer: int
    name: str
    slope: float
    shift: float = 0.0

    def member(self, rung: int) -> Member:
        cutoff = (rung / RUNGS_PER_LOGIT - self.shift) / self.slope
        return Member(self.scorer, cutoff, f"{self.name} > {cutoff:.6g}")


def choose_cutoffs(
    objective: Objective, pool: ScoredPool, ladders: Sequence[Ladder], blocks: Blocks, doubt: float
) -> ModelMap:
    """Find each ladder's best smooth cut-offs, then improve the hard decisions block by block."""
    cells = objective.cells
    rungs = [_smooth_rungs(objective, pool.scores[each.scorer], each, blocks) for each in ladders]

    def loss(number: int) -> float:
        members = [ladders[number].member(rung) for rung in rungs[number]]
        return float(objective.loss_and_slopes(cells.tally(pool.decide(blocks, members)))[0])

    best_first = sorted(range(len(ladders)), key=loss)
    candidates = [
        [ladders[n].member(rungs[n][block] + step) for n in best_first for step in RUNGS]
        for block in range(len(rungs[0]))
    ]
    members = improve(objective, pool, blocks, candidates, doubt)
    return as_model_map(members, pool, blocks, cells.sample)


def _smooth_rungs(
    objective: Objective, scores: Floats, ladder: Ladder, blocks: Blocks
) -> list[int]:
    base = scores * ladder.slope + ladder.shift
    temperature = objective.goal.temperature / SHARPNESS**2
    offsets = descent.fit_offsets(objective, blocks, SHARPNESS * base, temperature) / SHARPNESS
    offsets += _shift_into_bounds(objective, base + offsets[blocks.of_rows])
    return np.round(-offsets * RUNGS_PER_LOGIT).astype(int).tolist()


def _shift_into_bounds(objective: Objective, scores: Floats) -> float:
    """Find the least shift of all scores that brings the rate of hard decisions within bounds."""
    sample = objective.cells.sample
    rate = sample.mean(scores > 0)
    low, high = objective.goal.rate_bounds
    # A little room keeps the rate within bounds when the cut-offs are rounded to rungs.
    room = min(0.001, (high - low) / 2) if (low, high) != (0, 1) else 0.0
    allowed = float(np.clip(rate, low + room, high - room))
    return 0.0 if allowed == rate else -sample.quantile(scores, 1 - allowed)
