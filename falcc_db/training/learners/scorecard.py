"""Learn the default scorecard."""

from dataclasses import replace

from falcc_db.training.data.sample import Sample
from falcc_db.training.learners.learner import CutoffLearner, Fit
from falcc_db.training.operating_point import Forecast, effective_people, make_goal
from falcc_db.training.options import Options
from falcc_db.training.pools.monotone import by_feature
from falcc_db.training.pools.scorecard import POINTS_PER_LOGIT, Plan, fit_scorecard
from falcc_db.training.pools.teacher import Teacher
from falcc_db.training.pools.weakening import fair_shares, weakened
from falcc_db.training.selection.cutoffs import Ladder
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.search import ScoredPool
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import Scorer

ROUNDS = 3
ROWS_FOR_A_FINE_SCORE = 10_000
MANY_PEOPLE = 50_000
"""Beyond this many people, the labels tell more than the teacher and support more trees."""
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
        self._people = float(effective_people(sample.labelled).sum())
        self._plenty = max(1.0, self._people / MANY_PEOPLE)
        self._plain: ScoredPool | None = None
        """A scorecard that fairness only weakens is the same for every goal."""
        self.goal, chances, targets = self._consult_teacher()
        self._lay_out(chances, targets)

    def _consult_teacher(self) -> tuple[Goal, Floats, Floats]:
        """Give the goal, the teacher's probabilities, and the targets to learn from."""
        sample, options, teacher = self.sample, self.options, self.teacher
        goal = make_goal(Forecast(teacher.out_of_fold), sample, options)
        if options.blind and options.metric != "demographic_parity":
            # Error rates by group depend on what the group itself says about the outcome.
            teacher = Teacher(sample, self.seed, blind=False)
        # All folds' models together are steadier than the one that did not see the row.
        targets = (teacher.out_of_fold + 2 * teacher.in_sample) / 3
        targets += (1 - 1 / self._plenty) * (sample.outcomes_or(targets) - targets)
        return goal, teacher.out_of_fold, targets

    def _plan(self) -> Plan:
        """Among many people a small gain is real, so more trees are tried and more are kept."""
        options = self.options
        # A cut-off away from one half tends to lie among many people whom only a finer score tells
        # apart, and so does a score for pricing. Few rows could not support one.
        is_moved = options.cost_ratio not in (None, 1) or options.approval_rate
        is_fine = (is_moved or options.has_one_cutoff) and len(self.sample) >= ROWS_FOR_A_FINE_SCORE
        further = int((self._plenty - 1) * MANY_PEOPLE / PEOPLE_PER_FURTHER_ROUND)
        return Plan(
            self.directions,
            rounds=min(ROUNDS + max(further, ROUNDS if is_fine else 0), MOST_ROUNDS),
            discount=min(self._plenty, MOST_DISCOUNT),
            certainty=min(1.0, self._people / len(self.sample)),
            # Weakening an interaction could reverse what one of its columns says alone.
            interactions=options.interactions and not options.avoids_proxies,
            is_plain=options.has_one_cutoff,
            needs_evidence=options.avoids_proxies,
        )

    def learn(self, goal: Goal) -> Fit:
        if self._plain:
            return self.select(goal, self._plain)
        pool = self._scored(fit_scorecard(self.objective(goal), self.blocks, self._plan()))
        self._plain = pool if self.options.avoids_proxies else None
        return self.select(goal, pool)

    def select(self, goal: Goal, pool: ScoredPool) -> Fit:
        """Without proxies, the choice is of how much to weaken each column of the plain score."""
        wants_fairness = goal.bias_weight or goal.impact_floor
        if not (self._plain and wants_fairness):
            return super().select(goal, self._plain or pool)
        objective, (plain,) = self.objective(goal), self._plain.scorers
        kept = fair_shares(objective, plain)
        fit = super().select(goal, self._scored(weakened(plain, kept, objective)))
        return replace(fit, kept=kept)

    def _scored(self, scorer: Scorer) -> ScoredPool:
        return ScoredPool([scorer], scorer.score(self.assessed.values)[None])
