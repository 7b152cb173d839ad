"""The losses of a plain scorecard and of a fair one, which both look beyond the cut-off."""

import numpy as np
from scipy.special import logit

from falcc_db.training.pools.teacher import log_odds_line
from falcc_db.training.selection.descent import DecisionLoss
from falcc_db.training.selection.goal import TEMPERATURE
from falcc_db.training.selection.matrices import log_loss, logistic
from falcc_db.training.selection.objective import Objective
from falcc_exporters.arrays import Floats

LOG_ODDS_PER_SCORE = 4 * TEMPERATURE
RISK_WEIGHT = 8.0
"""With this weight the log-loss curves about as a fair score's loss does, so ridges suit both."""
RANKING_WEIGHT = 4.0
"""The ranking counts this much beside the decisions."""
RANK_SLOPE = 1.7
"""The logistic curve of this slope turns a standardised score into about its rank."""
RANK_BIAS_WEIGHT = 0.7
"""At about 1.8, bias would trade for log-loss as it does for error at a single cut-off.

The cut-offs remove part of the bias later, so the score need not give up as much of its ranking.
"""
LINE_ROWS = 4_000


class RiskLoss(DecisionLoss):
    """This is the log-loss of a score that is zero at the goal's threshold. It ignores groups."""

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


class RankingLoss(DecisionLoss):
    """A score must also rank people well and fairly, wherever it is cut.

    The loss of the decisions alone looks only at people near the cut-off, and alone sets the scale
    of the score. This adds its log-loss, and the bias of a decision whose cut-off is drawn at
    random. The chance of passing that is a person's rank, so one tally stands for all cut-offs.
    """

    def __init__(self, objective: Objective, scores: Floats) -> None:
        """`scores` are the present ones. They fix the line from a score to its log-odds."""
        super().__init__(objective)
        rows = slice(None, None, -(-len(scores) // LINE_ROWS))
        standard, chances = self._standardised(scores)[0], objective.cells.outcomes
        slope, self._shift = log_odds_line(standard[rows], chances[rows], self.sample.weights[rows])
        self._slope = max(slope, 0.0)

    def _standardised(self, scores: Floats) -> tuple[Floats, float]:
        centred = scores - self._shares @ scores
        spread = float(np.sqrt(self._shares @ centred**2 + 0.01))
        return centred / spread, spread

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        cells, weights = self.objective.cells, self.sample.weights
        standard, spread = self._standardised(scores)
        log_odds, targets = self._slope * standard + self._shift, cells.outcomes
        chances = logistic(log_odds)
        value = float(weights @ log_loss(log_odds, chances, targets))
        slopes = weights * self._slope * (chances - targets)

        ranks = logistic(RANK_SLOPE * standard)
        bias, by_tally = self.objective.bias.value_and_slopes(cells.tally(ranks))
        scale = RANK_BIAS_WEIGHT * self._slope * len(scores)
        value += scale * bias
        slopes += cells.per_row(scale * RANK_SLOPE * by_tally) * ranks * (1 - ranks)

        # Moving one score also moves the mean and the spread that standardise all the others.
        slopes -= self._shares * (slopes.sum() + standard * (slopes @ standard))
        of_decisions, by_score = super().__call__(scores)
        return of_decisions + RANKING_WEIGHT * value, by_score + RANKING_WEIGHT / spread * slopes

    def curvatures(self, scores: Floats) -> Floats:
        standard, spread = self._standardised(scores)
        chances = logistic(self._slope * standard + self._shift)
        of_ranking = (self._slope / spread) ** 2 * chances * (1 - chances) * self.sample.weights
        return super().curvatures(scores) + RANKING_WEIGHT * of_ranking
