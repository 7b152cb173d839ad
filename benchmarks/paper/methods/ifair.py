"""iFair: Lahoti, Gummadi and Weikum, "iFair: Learning Individually Fair Data Representations for
Algorithmic Decision Making", 2019. The loss and settings are those of their code.
"""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from benchmarks.paper.methods.base import Method
from benchmarks.paper.splits import History, People
from falcc_db.metrics import Metric
from falcc_exporters.arrays import Floats, Indices

PROTOTYPES = 2
RECONSTRUCTION_WEIGHT = 0.01
RESTARTS = 3
SENSITIVE_IMPORTANCE = 1e-4
STEPS = 100
ROWS = 400
"""The loss compares every pair of rows, so the representation is learned on a sample."""
TINY = 1e-12


def _unpack(parameters: Floats) -> tuple[Floats, Floats]:
    """Each column's importance in the distance, and the prototypes."""
    table = parameters.reshape(1 + PROTOTYPES, -1)
    return table[0], table[1:]


def represent(parameters: Floats, inputs: Floats) -> Floats:
    """Each row as a mixture of the prototypes that it is near."""
    importances, prototypes = _unpack(parameters)
    return softmax(-((inputs[:, None] - prototypes) ** 2) @ importances, axis=1) @ prototypes


def loss_and_slopes(
    parameters: Floats, inputs: Floats, fair_distances: Floats
) -> tuple[float, Floats]:
    """How far the representation is from the rows, and its distances from the fair ones."""
    importances, prototypes = _unpack(parameters)
    offsets = inputs[:, None] - prototypes
    shares = softmax(-(offsets**2) @ importances, axis=1)
    images = shares @ prototypes
    distances = cdist(images, images)
    errors, distortions = images - inputs, distances - fair_distances
    error, distortion = np.linalg.norm(errors) + TINY, np.linalg.norm(distortions) + TINY

    pulls = np.divide(distortions, distances, out=np.zeros_like(distances), where=distances > TINY)
    by_image = 2 * (pulls.sum(axis=1, keepdims=True) * images - pulls @ images) / distortion
    by_image += RECONSTRUCTION_WEIGHT * errors / error
    by_share = by_image @ prototypes.T
    by_nearness = shares * (by_share - (shares * by_share).sum(axis=1, keepdims=True))
    by_importance = -np.einsum("nk,nkd->d", by_nearness, offsets**2)
    by_prototype = shares.T @ by_image
    by_prototype += 2 * importances * np.einsum("nk,nkd->kd", by_nearness, offsets)
    slopes = np.concatenate([by_importance, by_prototype.ravel()])
    return float(RECONSTRUCTION_WEIGHT * error + distortion), slopes


class IFair(Method):
    def fit(self, history: History, metric: Metric) -> Self:
        training, random = history.training, np.random.default_rng(history.seed)
        drawn = training.draw(ROWS, history.seed).people
        data = (drawn.inputs, cdist(drawn.features, drawn.features))
        ordinary, width = drawn.features.shape[1], drawn.inputs.shape[1]
        starts = random.random((RESTARTS, (1 + PROTOTYPES) * width))
        starts[:, ordinary:width] = SENSITIVE_IMPORTANCE
        found = [
            minimize(loss_and_slopes, start, data, "L-BFGS-B", True, options={"maxiter": STEPS})
            for start in starts
        ]
        self.parameters = min(found, key=lambda result: result.fun).x
        self.model = LogisticRegression().fit(self.transform(training.people), training.outcomes)
        return self

    def transform(self, people: People) -> Floats:
        return represent(self.parameters, people.inputs)

    def predict(self, people: People) -> Indices:
        return self.model.predict(self.transform(people))
