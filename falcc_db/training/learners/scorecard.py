"""Learn the default scorecard."""

from falcc_db.training.data.sample import Sample
from falcc_db.training.learners.learner import CutoffLearner, Fit
from falcc_db.training.operating_point import Rival, effective_people, make_goal
from falcc_db.training.options import Options
from falcc_db.training.pools.monotone import by_feature
from falcc_db.training.pools.reference import Reference
from falcc_db.training.pools.scorecard import POINTS_PER_LOGIT, Budget, fit_scorecard
from falcc_db.training.selection import descent
from falcc_db.training.selection.cutoffs import Ladder
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.search import ScoredPool
from falcc_exporters.arrays import Floats

ROUNDS = 3
ROWS_FOR_A_FINE_SCORE = 10_000
MANY_PEOPLE = 50_000
"""Beyond this many people, the labels tell more than the reference and support more trees."""
PEOPLE_PER_FURTHER_ROUND = 12_500
MOST_ROUNDS = 20
MOST_DISCOUNT = 4.0


class ScorecardLearner(CutoffLearner):
    """A scorecard learns from another model's probabilities, which are steadier than labels."""

    doubt = 0.3

    def __init__(self, sample: Sample, options: Options) -> None:
        super().__init__(sample, options)
        self.ladders = [Ladder(0, "scorecard", 1 / POINTS_PER_LOGIT)]
        by_feature(options.special_codes, "special_codes", sample)
        self._codes = {column.name: column.codes for column in sample.features if column.codes}
        self._plenty = max(1.0, float(effective_people(sample).sum()) / MANY_PEOPLE)
        self.goal, chances, targets = self._consult_teacher()
        self._lay_out(chances, targets)

    def _consult_teacher(self) -> tuple[Goal, Floats, Floats]:
        """Give the goal, the teacher's probabilities, and the targets to learn from."""
        sample, options, teacher = self.sample, self.options, self.reference
        goal = make_goal(Rival(teacher.out_of_fold), sample, options)
        if options.blind and options.metric != "demographic_parity":
            # Error rates by group depend on what the group itself says about the outcome.
            teacher = Reference(sample, self.seed, blind=False)
        # All folds' models together are steadier than the one that did not see the row.
        targets = (teacher.out_of_fold + 2 * teacher.in_sample) / 3
        targets += (1 - 1 / self._plenty) * (sample.outcomes - targets)
        return goal, teacher.out_of_fold, targets

    def _budget(self) -> Budget:
        """Among many people a small gain is real, so more trees are tried and more are kept."""
        # A cut-off away from one half tends to lie among many people whom only a finer score tells
        # apart. Few rows could not support one.
        is_moved = self.options.cost_ratio not in (None, 1) or self.options.approval_rate
        is_fine = is_moved and len(self.sample) >= ROWS_FOR_A_FINE_SCORE
        further = int((self._plenty - 1) * MANY_PEOPLE / PEOPLE_PER_FURTHER_ROUND)
        rounds = ROUNDS + max(further, ROUNDS if is_fine else 0)
        return Budget(min(rounds, MOST_ROUNDS), min(self._plenty, MOST_DISCOUNT))

    def learn(self, goal: Goal) -> Fit:
        offsets, budget = descent.offset_design(self.blocks), self._budget()
        scorer = fit_scorecard(self.objective(goal), *offsets, self.directions, self._codes, budget)
        return self.select(goal, ScoredPool([scorer], scorer.score(self.assessed.values)[None]))
