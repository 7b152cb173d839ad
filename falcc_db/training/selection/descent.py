"""Fit a linear score to the objective, with each decision softened to a probability.

An entropy term keeps the score finite and ordered: at the optimum, it is the gain from deciding
"yes" rather than "no", divided by the temperature.
"""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.optimize import minimize, nnls

from falcc_db.training.selection.matrices import Design, OneHot, log_loss, logistic
from falcc_db.training.selection.objective import Objective
from falcc_db.training.selection.search import Blocks
from falcc_exporters.arrays import Floats

STEPS = 20
SHARE_OF_STEPS = 0.5
REGION_RIDGE = 40.0
"""A region's cut-off is drawn this strongly towards its group's cut-off elsewhere."""
CURVATURE_ROWS = 4_000
FLATTEST = 0.01
RAREST = 1e-4
SHIFT_STIFFNESS = 0.05
MOST_SHIFT_STEPS = 100


class DecisionLoss:
    """This is the objective as a smooth function of the rows' scores.

    The bounds on the rate are kept by moving all scores alike. A penalty in their place would make
    the loss too steep in one direction for a short search.
    """

    def __init__(self, objective: Objective, temperature: float | None = None) -> None:
        """A `temperature` says that the scale of the score is settled, and drops the entropy."""
        self.objective, self.sample = objective, objective.cells.sample
        self._shares = self.sample.weights / self.sample.weights.sum()
        self._is_settled = temperature is not None
        self._scale = len(self.sample) / (temperature or objective.goal.temperature)

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        """Give the loss, in units of one row, and its slope by each row's score."""
        cells, weights = self.objective.cells, self.sample.weights
        shift, chances = self._shifted(scores)
        loss, by_tally = self.objective.loss_and_slopes(cells.tally(chances))
        loss, slopes = self._scale * loss, cells.per_row(self._scale * by_tally)
        if not self._is_settled:
            scores = scores + shift
            loss -= float(weights @ log_loss(scores, chances, chances))
            slopes += weights * scores
        densities = chances * (1 - chances)
        slopes *= densities
        # Without this the loss would be flat beyond a bound, and the search could stop out there.
        pull = SHIFT_STIFFNESS * len(scores) * shift
        if shift:
            # Whatever raises one row's chance lowers the others', by way of the shift.
            densities *= weights
            slopes -= densities * (slopes.sum() + pull) / max(densities.sum(), 1e-12)
        return float(loss + pull * shift / 2), slopes

    def shift(self, scores: Floats) -> float:
        """Find the least move of all scores alike that brings the soft rate within its bounds."""
        return self._shifted(scores)[0]

    def _shifted(self, scores: Floats) -> tuple[float, Floats]:
        """Give the shift and the softened decisions after it, by Newton's method in a bracket."""
        shift, chances = 0.0, logistic(scores)
        rate = self._shares @ chances
        least, most = self.objective.goal.rate_bounds
        allowed = min(max(min(max(rate, least), most), RAREST), 1 - RAREST)
        if rate == allowed:
            return shift, chances
        high = np.abs(scores).max() - np.log(RAREST) + 1
        low = -high
        for _ in range(MOST_SHIFT_STEPS):
            low, high = (shift, high) if rate < allowed else (low, shift)
            densities = chances * (1 - chances)
            step = (allowed - rate) / max(self._shares @ densities, 1e-300)
            if abs(step) < 1e-5:
                return float(shift + step), chances + step * densities
            shift = shift + step if low < shift + step < high else (low + high) / 2
            chances = logistic(scores + shift)
            rate = self._shares @ chances
        return float(shift), chances

    def curvatures(self, scores: Floats) -> Floats:
        """Estimate each row's second derivative. Rows near the cut-off count most."""
        chances = self._shifted(scores)[1]
        return self.sample.weights * (chances * (1 - chances) + FLATTEST)


def curvature_matrix(design: Design, per_row: Floats, ridges: Floats) -> Floats:
    stride = -(-len(design) // CURVATURE_ROWS)
    rows = slice(None, None, stride)
    return design.gram(rows, stride * per_row[rows]) + np.diag(ridges + stride)


def descend(
    loss: DecisionLoss,
    design: Design,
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
    whiten = linalg.lapack.dtrtri(root)[0]
    # A heavy weight on bias makes the valley narrower.
    steps = round(STEPS * max(1, np.sqrt(loss.objective.goal.bias_weight)))
    if constraints is not None and len(constraints):
        # Two searches then share the steps.
        steps = round(steps * SHARE_OF_STEPS)

    def search(start: Floats, directions: Floats) -> Floats:
        def at(step: Floats) -> tuple[float, Floats]:
            weights = start + directions @ step
            value, slopes = loss(base + design @ weights)
            pull = ridges * weights
            return float(value + pull @ weights / 2), (design.sums(slopes) + pull) @ directions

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


def fit_offsets(objective: Objective, blocks: Blocks, base: Floats, temperature: float) -> Floats:
    """Find what to add to the scores `base` in each block, region by region."""
    one_hots, ridges = offset_design(blocks)
    design, loss = Design(one_hots), DecisionLoss(objective, temperature)
    weights = descend(loss, design, ridges, np.zeros(len(ridges)), base)
    weights[0] += loss.shift(base + design @ weights)
    overall, by_group, by_block = np.split(weights, [1, 1 + blocks.shape[1]])
    return overall + np.tile(by_group, blocks.shape[0]) + by_block


def offset_design(blocks: Blocks) -> tuple[list[OneHot], Floats]:
    """Give columns for an offset overall, by group, and by region and group, and their ridges."""
    regions, groups = blocks.shape
    one_hots = [
        OneHot(np.zeros(len(blocks.group_of), np.uint8), 1),
        OneHot(blocks.group_of, groups),
        OneHot(blocks.of_rows, regions * groups),
    ]
    return one_hots, np.repeat([0, 0.1, REGION_RIDGE], [each.width for each in one_hots])
