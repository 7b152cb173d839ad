"""Turn a finished model map into probabilities that are fair wherever they are cut.

The map's cut-offs make one selection fair. The same search is repeated for smaller and larger
selections, which gives each region and group a rising row of cut-offs: its knots. The probability
at each knot is then fitted over everyone together.

The search works on positions. A row's position is the log-odds of the share of people who stand
below it, so every pool and every table is searched on the same scale.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import qr
from scipy.optimize import nnls
from scipy.special import expit, logit

from falcc_db.training.parallel import chunks
from falcc_db.training.selection import descent
from falcc_db.training.selection.cells import Cells
from falcc_db.training.selection.goal import TEMPERATURE, Goal
from falcc_db.training.selection.matrices import logistic
from falcc_db.training.selection.objective import Objective
from falcc_db.training.selection.search import Blocks, ModelMap, ScoredPool
from falcc_exporters.arrays import Floats, Indices, Mask

SEARCHED = np.array([-3.0, -1.8, -0.6, 0.6, 1.8, 3.0])
"""Cut-offs are searched at these positions, which select from 95% down to 5% of the people."""
KNOTS = np.array([-6, -4.5, -3, -2.4, -1.8, -1.2, -0.6, 0, 0.6, 1.2, 1.8, 2.4, 3, 4.5, 6])
CLEARANCE = 0.3
"""A position this near to that of the decision gives way to it."""
SHARPNESS = 4.0
PEOPLE_BEYOND = 15
"""At least this many people must stand beyond a knot for its probability to be estimated."""
LEAST_RISE = 1e-4
"""The probability rises at least this much from knot to knot, so that it never ties two scores."""


def calibrate(
    cells: Cells, goal: Goal, pool: ScoredPool, blocks: Blocks, model_map: ModelMap
) -> tuple[ModelMap, tuple[float, ...]]:
    """Return the map with knots on every member, and the probability at each knot."""
    sample, members = cells.sample, [member for row in model_map for member in row]
    block_of = blocks.of_rows
    scorers = np.array([member.scorer for member in members])
    cutoffs = np.array([member.cutoff for member in members])
    scores = pool.scores[scorers[block_of], np.arange(len(sample))]
    # The members of one scorer share a scale. Their own cut-offs suit only one selection.
    centres = np.array([cutoffs[scorers == scorer].mean() for scorer in scorers])
    spreads = np.array([each.std() or 1.0 for each in pool.scores])[scorers]
    margins, pinned = (
        (scores - centres[block_of]) / spreads[block_of],
        (cutoffs - centres) / spreads,
    )

    distinct, tied = np.unique(margins, return_inverse=True)
    sizes = np.bincount(tied, sample.weights)
    positions = _position((sizes.cumsum() - sizes / 2) / sizes.sum(), len(sample))
    decisive = float(_position(sample.mean(scores <= cutoffs[block_of]), len(sample)))

    searched = SEARCHED[np.abs(SEARCHED - decisive) > CLEARANCE]
    moves = {float(at): _moves(cells, goal, blocks, positions[tied], at) for at in searched}
    moves[decisive] = np.interp(pinned, distinct, positions) - decisive
    searched_at, by_block = sorted(moves), np.transpose([moves[at] for at in sorted(moves)])
    wanted = KNOTS[expit(-np.abs(KNOTS)) * len(sample) >= PEOPLE_BEYOND]
    wanted = np.sort([*wanted[np.abs(wanted - decisive) > CLEARANCE], decisive])
    moved = [wanted + np.interp(wanted, searched_at, each) for each in by_block]
    knots = np.interp(moved, positions, distinct) - pinned[:, None]
    knots = _rising(knots, wanted == decisive, distinct)

    levels = _levels(cells, margins - pinned[block_of], knots, block_of)
    knots = cutoffs[:, None] + knots * spreads[:, None]
    fitted = (
        replace(m, knots=tuple(each)) for m, each in zip(members, knots.tolist(), strict=True)
    )
    return [[next(fitted) for _ in row] for row in model_map], levels


def _position(share_below: Floats | float, rows: int) -> Floats:
    return logit((np.asarray(share_below) * rows + 0.5) / (rows + 1))


def _moves(cells: Cells, goal: Goal, blocks: Blocks, positions: Floats, at: float) -> Floats:
    """Tell how far each block's cut-off should lie from the position `at`, for the same share."""
    sample, base = cells.sample, SHARPNESS * (positions - at)
    chances = logistic(base)
    near, share = sample.weights * (chances * (1 - chances) + 1e-12), sample.mean(chances)
    # With this threshold the marginal person is worth neither decision, so the share stays put.
    threshold = float(np.average(cells.outcomes, weights=near))
    there = Goal(goal.metric, goal.accuracy_weight, goal.favorable, (share, share), threshold)
    return -descent.fit_offsets(Objective(cells, there), blocks, base, TEMPERATURE) / SHARPNESS


def _rising(knots: Floats, is_decisive: Mask, margins: Floats) -> Floats:
    """Pin the decision's knot to zero, make each row rise, and add a far knot at each end."""
    middle, step = int(is_decisive.argmax()), 1e-6
    knots[:, middle] = 0
    for number in range(middle + 1, knots.shape[1]):
        knots[:, number] = np.maximum(knots[:, number], knots[:, number - 1] + step)
    for number in reversed(range(middle)):
        knots[:, number] = np.minimum(knots[:, number], knots[:, number + 1] - step)
    # People beyond all those of training still get distinct values, which a shortlist needs.
    reach = 4 * max(np.abs(margins).max(), 1)
    return np.column_stack([knots[:, 0] - reach, knots, knots[:, -1] + reach])


def _levels(cells: Cells, margins: Floats, knots: Floats, block_of: Indices) -> tuple[float, ...]:
    """Fit the probability at each inner knot by least squares. The outer ones have 0 and 1."""
    sample = cells.sample
    # Soft labels are steadier, and the labels themselves correct them in the tails.
    targets = (cells.outcomes + sample.outcomes_or(cells.outcomes)) / 2
    root = np.sqrt(sample.weights)
    # A triangular factor of the rows so far has the same least squares as they do.
    factor = np.zeros((0, knots.shape[1] - 1))
    for rows in chunks(len(sample)):
        own = knots[block_of[rows]]
        climbed = np.clip((margins[rows, None] - own[:, :-1]) / np.diff(own), 0, 1)
        climbed[:, 0], climbed[:, -1] = 1, targets[rows]
        _, factor = qr(np.vstack([factor, climbed * root[rows, None]]), mode="raw")
    rises = nnls(factor[:, :-1], factor[:, -1], maxiter=1_000)[0]
    count = len(rises)
    inner = np.minimum(rises.cumsum(), 1) * (1 - (count + 1) * LEAST_RISE)
    return (0.0, *(inner + LEAST_RISE * np.arange(1, count + 1)).round(6).tolist(), 1.0)
