"""A score must also rank people well and fairly, wherever it is cut.

The loss of the decisions alone looks only at people near the cut-off. This adds the log-loss of the
score, and the bias of a decision whose cut-off is drawn at random. The chance of passing such a
cut-off is a person's rank, so one extra tally stands for all cut-offs.
"""

import numpy as np

from falcc_db.training.pools.teacher import log_odds_line
from falcc_db.training.selection.descent import DecisionLoss
from falcc_db.training.selection.matrices import log_loss, logistic
from falcc_db.training.selection.objective import Objective
from falcc_exporters.arrays import Floats

RANKING_WEIGHT = 4.0
"""The ranking counts this much beside the decisions."""
RANK_SLOPE = 1.7
"""The logistic curve of this slope turns a standardised score into about its rank."""
RANK_BIAS_WEIGHT = 0.7
"""At about 1.8, bias would trade for log-loss as it does for error at a single cut-off.

The cut-offs remove part of the bias later, so the score need not give up as much of its ranking.
"""
LINE_ROWS = 4_000


class RankingLoss(DecisionLoss):
    """The ranking does not depend on the scale of the score, which the decisions alone set."""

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
