"""Make a blind model fair without proxies: each column keeps a share of its plain points.

The share lies between 0 and 1, and is the same for all of a column's values. So no difference in
points between two values grows or changes its sign.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from falcc_db.training.pools.scorecard import POINTS_PER_LOGIT
from falcc_db.training.selection.descent import DecisionLoss
from falcc_db.training.selection.objective import Objective
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import Scorer, Split, Tree, map_leaves

SHARPNESS = 2.5
PULL = 0.002
"""Each column is drawn this strongly to its plain points, which rank people best."""
MOST_STRETCH = 1.3
"""The probability's map stretches a weakened score until it fits the outcomes again.

With no limit on that, weakening most columns would be a way to strengthen the rest.
"""
STEPS = 60


def fair_shares(objective: Objective, plain: Scorer) -> dict[str, float]:
    """Find the share of its points that each column of a score without interactions should keep."""
    sample = objective.cells.sample
    names = [column.name for column in sample.features if column.name in plain.columns]
    if len(names) < 2:
        return dict.fromkeys(names, 1.0)
    scores = np.array([_scaled(plain, {name: 1.0}).score(sample.values) for name in names])
    scores -= np.average(scores, axis=1, weights=sample.weights)[:, None]
    scores /= POINTS_PER_LOGIT
    covariances = scores * sample.weights @ scores.T / len(sample) + 1e-6 * np.eye(len(names))
    spreads, with_plain = np.sqrt(np.diag(covariances)), covariances.sum(axis=0)
    loss = DecisionLoss(objective, objective.goal.temperature)

    def at(point: Floats) -> tuple[float, Floats]:
        """The point holds the mean score, and then the spread that each column keeps."""
        shares = point[1:] / spreads
        with_fair = covariances @ shares
        variance = shares @ with_fair + 1e-6
        # Softened decisions would look fair if all points shrank, so the spread is restored.
        scale = SHARPNESS * np.sqrt(with_plain.sum() / variance)
        value, slopes = loss(SHARPNESS * point[0] + scale * shares @ scores)
        by_share = scale / len(sample) * (scores @ slopes)
        by_share -= by_share @ shares / variance * with_fair

        stretch = with_plain @ shares / variance
        excess, lost = max(stretch - MOST_STRETCH, 0), point[1:] - spreads
        by_share += excess * (with_plain - 2 * stretch * with_fair) / variance
        value = value / len(sample) + (excess**2 + PULL * lost @ lost) / 2
        return value, np.append(SHARPNESS * slopes.mean(), by_share / spreads + PULL * lost)

    start = np.append(sample.mean(plain.score(sample.values)) / POINTS_PER_LOGIT, spreads)
    bounds = [(None, None), *((0, each) for each in spreads)]
    options = {"maxiter": STEPS, "maxfun": 2 * STEPS}
    found = minimize(at, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return dict(zip(names, (found[1:] / spreads).round(2).tolist(), strict=True))


def weakened(plain: Scorer, shares: dict[str, float], objective: Objective) -> Scorer:
    """Scale each column's points. The mean score stays as it was."""
    sample, scaled = objective.cells.sample, _scaled(plain, shares)
    start = sample.mean(plain.score(sample.values) - scaled.score(sample.values))
    return Scorer.of([float(round(start)), *scaled.trees], scaled.terms)


def _scaled(plain: Scorer, shares: dict[str, float]) -> Scorer:
    def times(tree: Tree, share: float) -> Tree:
        return map_leaves(tree, lambda leaf: float(round(share * leaf)))

    trees = [
        times(tree, share)
        for tree in plain.trees
        if isinstance(tree, Split) and (share := shares.get(tree.condition.column))
    ]
    terms = [
        replace(term, weight=float(f"{share * term.weight:.6g}"))
        for term in plain.terms
        if (share := shares.get(term.column))
    ]
    return Scorer(tuple(trees), tuple(terms))
