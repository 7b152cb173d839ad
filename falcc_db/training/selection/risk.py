"""A plain risk model is fitted to the outcomes alone, with no regard to groups or to a cut-off."""

import numpy as np
from scipy.special import logit

from falcc_db.training.selection.descent import DecisionLoss
from falcc_db.training.selection.goal import TEMPERATURE
from falcc_db.training.selection.matrices import log_loss, logistic
from falcc_exporters.arrays import Floats

LOG_ODDS_PER_SCORE = 4 * TEMPERATURE
RISK_WEIGHT = 8.0
"""With this weight the log-loss curves about as a fair score's loss does, so ridges suit both."""


class RiskLoss(DecisionLoss):
    """This is the log-loss of a score that is zero at the goal's threshold."""

    def _log_odds(self, scores: Floats) -> Floats:
        threshold = np.clip(self.objective.goal.threshold, 1e-4, 1 - 1e-4)
        return LOG_ODDS_PER_SCORE * scores + logit(threshold)

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        log_odds, targets = self._log_odds(scores), self.objective.cells.outcomes
        chances, weights = logistic(log_odds), RISK_WEIGHT * self.sample.weights
        value = float(weights @ log_loss(log_odds, chances, targets))
        return value, LOG_ODDS_PER_SCORE * weights * (chances - targets)

    def shift(self, scores: Floats) -> float:
        return 0.0

    def curvatures(self, scores: Floats) -> Floats:
        chances = logistic(self._log_odds(scores))
        weights = RISK_WEIGHT * LOG_ODDS_PER_SCORE**2 * self.sample.weights
        return weights * (chances * (1 - chances) + 1e-3)
