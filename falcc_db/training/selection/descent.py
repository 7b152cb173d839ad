"""Fit a linear score to the objective, with each decision softened to a probability.

An entropy term keeps the score finite and ordered: at the optimum, it is the gain from deciding
"yes" rather than "no", divided by the temperature.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize
from scipy.special import expit

from falcc_db.training.data.sample import Sample
from falcc_db.training.selection.matrices import indicators
from falcc_db.training.selection.objective import TEMPERATURE, Objective
from falcc_exporters.arrays import Floats, Indices

STEPS = 20
REGION_RIDGE = 15.0
"""How strongly a region's cut-off is drawn towards its group's cut-off elsewhere."""
CURVATURE_ROWS = 4_000
FLATTEST = 0.01


def soft_loss(objective: Objective, scores: Floats) -> tuple[float, Floats]:
    """The loss, in units of one row, and its slope by each row's score."""
    cells = objective.cells
    chances = expit(scores)
    loss, slopes = objective.loss_and_slopes(cells.tally(chances))
    scale, weights = len(scores) / TEMPERATURE, cells.sample.weights
    entropy = weights @ (np.maximum(scores, 0) - np.log(np.maximum(chances, 1 - chances)))
    entropy -= weights @ (chances * scores)
    by_chance = scale * cells.per_row(slopes) + weights * scores
    return float(scale * loss - entropy), chances * (1 - chances) * by_chance


def curvatures(sample: Sample, scores: Floats) -> Floats:
    """Each row's second derivative, roughly. Rows near the cut-off count most."""
    chances = expit(scores)
    return sample.weights * (chances * (1 - chances) + FLATTEST)


def curvature_matrix(design: sparse.csr_array, per_row: Floats, ridges: Floats) -> Floats:
    stride = -(-design.shape[0] // CURVATURE_ROWS)
    rows = design[::stride].toarray() * np.sqrt(stride * per_row[::stride, None])
    return rows.T @ rows + np.diag(ridges + stride)


def descend(
    objective: Objective,
    design: sparse.csr_array,
    ridges: Floats,
    start: Floats,
    base: Floats | float = 0.0,
) -> Floats:
    """The weights of the design's columns, for the score `base + design @ weights`."""
    per_row = curvatures(objective.cells.sample, base + design @ start)
    # Searching in whitened coordinates takes tens of steps instead of thousands.
    root = linalg.cholesky(curvature_matrix(design, per_row, ridges))
    whiten = linalg.solve_triangular(root, np.eye(len(start)))

    def loss(step: Floats) -> tuple[float, Floats]:
        weights = start + whiten @ step
        value, slopes = soft_loss(objective, base + design @ weights)
        pull = ridges * weights
        return value + pull @ weights / 2, (design.T @ slopes + pull) @ whiten

    # A heavy weight on bias makes the valley narrower.
    steps = round(STEPS * max(1, np.sqrt(objective.goal.bias_weight)))
    options = {"maxiter": steps, "maxfun": steps + 10}
    found = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
    return start + whiten @ found.x


def offset_design(
    region_of: Indices, group_of: Indices, shape: tuple[int, int]
) -> tuple[sparse.csr_array, Floats]:
    """Columns for an offset overall, by group, and by region and group, with their ridges."""
    regions, groups = shape
    codes = [np.zeros_like(group_of), 1 + group_of, 1 + groups + region_of * groups + group_of]
    ridges = np.concatenate([[0], np.full(groups, 0.1), np.full(regions * groups, REGION_RIDGE)])
    return indicators(np.column_stack(codes), len(ridges)), ridges
