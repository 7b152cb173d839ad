"""Fit a linear score to the objective, with each decision softened to a probability.

An entropy term keeps the score finite and ordered: at the optimum, it is the gain from deciding
"yes" rather than "no", divided by the temperature.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import brentq, minimize, nnls
from scipy.special import expit

from falcc_db.training.selection.matrices import indicators
from falcc_db.training.selection.objective import Objective
from falcc_db.training.selection.search import Blocks
from falcc_exporters.arrays import Floats, Indices

STEPS = 20
REGION_RIDGE = 40.0
"""How strongly a region's cut-off is drawn towards its group's cut-off elsewhere."""
CURVATURE_ROWS = 4_000
FLATTEST = 0.01
RAREST = 1e-4
SHIFT_STIFFNESS = 0.05


class DecisionLoss:
    """The objective as a smooth function of the rows' scores.

    The bounds on the rate are kept by moving all scores alike. A penalty in their place would make
    the loss too steep in one direction for a short search.
    """

    def __init__(self, objective: Objective, temperature: float | None = None) -> None:
        """A `temperature` says that the scale of the score is settled, and drops the entropy."""
        self.objective, self.sample = objective, objective.cells.sample
        self._entropy_weights = self.sample.weights * (temperature is None)
        self._scale = len(self.sample) / (temperature or objective.goal.temperature)

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        """The loss, in units of one row, and its slope by each row's score."""
        cells, weights, shift = self.objective.cells, self._entropy_weights, self.shift(scores)
        scores = scores + shift
        chances = expit(scores)
        loss, by_tally = self.objective.loss_and_slopes(cells.tally(chances))
        entropy = weights @ (np.maximum(scores, 0) - np.log(np.maximum(chances, 1 - chances)))
        entropy -= weights @ (chances * scores)
        densities = chances * (1 - chances)
        slopes = densities * (self._scale * cells.per_row(by_tally) + weights * scores)
        # Without this the loss would be flat beyond a bound, and the search could stop out there.
        pull = SHIFT_STIFFNESS * len(scores) * shift
        if shift:
            # Whatever raises one row's chance lowers the others', by way of the shift.
            densities *= self.sample.weights
            slopes -= densities * (slopes.sum() + pull) / max(densities.sum(), 1e-12)
        return float(self._scale * loss - entropy + pull * shift / 2), slopes

    def shift(self, scores: Floats) -> float:
        """The least move of all scores alike that brings the softened rate within its bounds."""
        shares = self.sample.weights / self.sample.weights.sum()
        rate = shares @ expit(scores)
        allowed = np.clip(np.clip(rate, *self.objective.goal.rate_bounds), RAREST, 1 - RAREST)
        if rate == allowed:
            return 0.0
        far = (np.abs(scores).max() - np.log(RAREST) + 1) * np.sign(allowed - rate)
        return float(brentq(lambda x: shares @ expit(scores + x) - allowed, 0, far, xtol=1e-9))

    def curvatures(self, scores: Floats) -> Floats:
        """Each row's second derivative, roughly. Rows near the cut-off count most."""
        chances = expit(scores + self.shift(scores))
        return self.sample.weights * (chances * (1 - chances) + FLATTEST)


def curvature_matrix(design: sparse.csr_array, per_row: Floats, ridges: Floats) -> Floats:
    stride = -(-design.shape[0] // CURVATURE_ROWS)
    rows = design[::stride].toarray() * np.sqrt(stride * per_row[::stride, None])
    return rows.T @ rows + np.diag(ridges + stride)


def descend(
    loss: DecisionLoss,
    design: sparse.csr_array,
    ridges: Floats,
    start: Floats,
    base: Floats | float = 0.0,
    constraints: Floats | None = None,
) -> Floats:
    """Find the weights of the design's columns, for the score `base + design @ weights`.

    No entry of `constraints @ weights` is negative, up to rounding.
    """
    # Searching in whitened coordinates takes tens of steps instead of thousands.
    per_row = loss.curvatures(base + design @ start)
    root = linalg.cholesky(curvature_matrix(design, per_row, ridges))
    whiten = linalg.solve_triangular(root, np.eye(len(start)))
    # A heavy weight on bias makes the valley narrower.
    steps = round(STEPS * max(1, np.sqrt(loss.objective.goal.bias_weight)))

    def search(start: Floats, directions: Floats) -> Floats:
        def at(step: Floats) -> tuple[float, Floats]:
            weights = start + directions @ step
            value, slopes = loss(base + design @ weights)
            pull = ridges * weights
            return float(value + pull @ weights / 2), (design.T @ slopes + pull) @ directions

        options = {"maxiter": steps, "maxfun": steps + 10}
        nowhere = np.zeros(directions.shape[1])
        return (
            start
            + directions @ minimize(at, nowhere, jac=True, method="L-BFGS-B", options=options).x
        )

    found = search(start, whiten)
    if constraints is None or np.all(constraints @ found >= 0):
        return found
    # Move to the nearest weights that comply, and search on along the constraints that bind there.
    normals = constraints @ whiten

    def nearest_complying(weights: Floats) -> tuple[Floats, Any]:
        forces = nnls(normals.T, -root @ weights, maxiter=100 * len(normals))[0]
        return weights + whiten @ (normals.T @ forces), forces

    found, forces = nearest_complying(found)
    free = whiten @ linalg.null_space(normals * (forces > 0)[:, None])
    return nearest_complying(search(found, free))[0]


def fit_offsets(
    objective: Objective,
    blocks: Blocks,
    base: Floats,
    temperature: float,
    sharpnesses: Sequence[float] = (1.0,),
) -> Floats:
    """Find what to add to the scores `base` in each block, region by region.

    The search is repeated with the scores multiplied by each of `sharpnesses`. Soft decisions are
    easier to search, and sharp ones are nearer to those that will be made.
    """
    design, ridges = offset_design(blocks.region_of, blocks.group_of, blocks.shape)
    weights = np.zeros(len(ridges))
    for sharp in sharpnesses:
        loss = DecisionLoss(objective, temperature / sharp**2)
        weights = descend(loss, design, ridges, sharp * weights, sharp * base)
        weights[0] += loss.shift(sharp * base + design @ weights)
        weights /= sharp
    every_region, every_group = np.indices(blocks.shape).reshape(2, -1)
    return offset_design(every_region, every_group, blocks.shape)[0] @ weights


def offset_design(
    region_of: Indices, group_of: Indices, shape: tuple[int, int]
) -> tuple[sparse.csr_array, Floats]:
    """Columns for an offset overall, by group, and by region and group, with their ridges."""
    regions, groups = shape
    codes = [np.zeros_like(group_of), 1 + group_of, 1 + groups + region_of * groups + group_of]
    ridges = np.concatenate([[0], np.full(groups, 0.1), np.full(regions * groups, REGION_RIDGE)])
    return indicators(np.column_stack(codes), len(ridges)), ridges
