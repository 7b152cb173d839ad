"""The offline phase on one sample: reference, regions and pool, then a model for any goal."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from falcc_db.errors import OptionError
from falcc_db.model.model import Member, Model
from falcc_db.model.regions import Axis, Regions, coordinates
from falcc_db.training.data.intake import resolve_names
from falcc_db.training.data.sample import Sample
from falcc_db.training.options import PAPER_POOLS, Options, estimator_name
from falcc_db.training.pools.own import OwnPool
from falcc_db.training.pools.paper import diverse_trees
from falcc_db.training.pools.reference import Reference, fit_logistic
from falcc_db.training.pools.scorecard import POINTS_PER_LOGIT, fit_scorecard
from falcc_db.training.regions import space
from falcc_db.training.regions.clustering import draw_regions, with_neighbours
from falcc_db.training.regions.partitions import weighted_partitions
from falcc_db.training.regions.relevance import survey
from falcc_db.training.selection import descent
from falcc_db.training.selection.combinations import choose_combinations
from falcc_db.training.selection.cutoffs import Ladder, choose_cutoffs
from falcc_db.training.selection.objective import TEMPERATURE, Cells, Goal, Objective
from falcc_db.training.selection.search import Blocks, ModelMap, ScoredPool
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import Scorer

VALIDATION_SHARE = 35 / 85
CAUTION = 3.0


class Learner(ABC):
    def __init__(self, sample: Sample, options: Options) -> None:
        self.sample, self.options, self.seed = sample, options, options.random_state
        self.reference = Reference(sample, self.seed)
        favorable = None if options.favorable is None else sample.label.index_of(options.favorable)
        self.goal = Goal(options.metric, options.accuracy_weight, favorable, self._rate_bounds())

    @abstractmethod
    def learn(self, goal: Goal) -> Model:
        """The best model for `goal`."""

    @abstractmethod
    def select(self, goal: Goal) -> Model:
        """A model for `goal` from the pool that `learn` last used. It is quick."""

    def originals(self) -> dict[str, Model]:
        """The user's own models as they were given, by name."""
        return {}

    def _rate_bounds(self) -> tuple[float, float]:
        if self.options.max_rate_shift is None:
            return (0.0, 1.0)
        rate = self.sample.mean(self.reference.out_of_fold > 0.5)
        shift = self.options.max_rate_shift * min(rate, 1 - rate)
        return (rate - shift, rate + shift)

    def _draw_regions(self, sample: Sample, axes: Sequence[Axis], weights: Floats) -> None:
        """Set the regions, and the rows and blocks that they are assessed on."""
        options = self.options
        exempt = resolve_names(options.proxy_exempt, list(sample.values))
        proxies = space.proxy_weights(axes, sample, options.proxy, options.proxy_threshold, exempt)
        axes = space.weighted(axes, weights * proxies)
        self.regions: Regions = draw_regions(axes, sample, options.n_regions, self.seed)
        self.rows, region_of = with_neighbours(self.regions, sample)
        self.assessed = sample.take(self.rows)
        self.blocks = Blocks.of(self.assessed, region_of, len(self.regions), options.blind)

    def _assemble(self, scorers: Sequence[Scorer], model_map: ModelMap, goal: Goal) -> Model:
        """Keep only the members, scorers and columns that the map can reach."""
        members = sorted({m for row in model_map for m in row}, key=lambda m: (m.scorer, m.cutoff))
        used = sorted({member.scorer for member in members})
        numbers = {member: number for number, member in enumerate(members)}
        read = {axis.column for axis in self.regions.axes}.union(
            *(scorers[n].columns for n in used)
        )
        return Model(
            label=self.sample.label,
            features=tuple(column for column in self.sample.features if column.name in read),
            groups=self.sample.groups,
            regions=self.regions,
            scorers=tuple(scorers[number] for number in used),
            pool=tuple(replace(member, scorer=used.index(member.scorer)) for member in members),
            model_map=tuple(tuple(numbers[member] for member in row) for row in model_map),
            blind=self.options.blind,
            on_unknown=self.options.on_unknown,
            favorable=goal.favorable,
        )


class PaperLearner(Learner):
    """Single trees, assessed on validation rows in regions drawn on every ordinary column."""

    def __init__(self, sample: Sample, options: Options) -> None:
        super().__init__(sample, options)
        training, validation = sample.split(VALIDATION_SHARE, self.seed)
        axes = space.all_axes(validation)
        self._draw_regions(validation, axes, np.ones(len(axes)))
        scorers: list[Scorer] = []
        members = []
        for name, trees in self._train_pools(training, validation):
            first = len(scorers)
            members.append([Member(first + n, 0.0, f"{name} {n + 1}") for n in range(len(trees))])
            scorers += trees
        self.shared, *self.own = members
        self.pool = ScoredPool(scorers, np.array([s.score(self.assessed.values) for s in scorers]))
        partitions = [(np.zeros_like(self.rows), 0.0), (self.blocks.region_of, 1.0)]
        self.cells = Cells(self.assessed, self.assessed.outcomes, partitions, caution=0)

    def _train_pools(
        self, training: Sample, validation: Sample
    ) -> Iterator[tuple[str, list[Scorer]]]:
        """The trees for everyone, then those for each group alone."""
        kind, groups = str(self.options.pool), training.groups
        columns = training.features + (() if self.options.blind else groups.columns)
        yield f"{kind} tree", diverse_trees(kind, training, validation, columns, self.seed)
        for group, name in enumerate(groups.names[:-1]):
            rows = [np.flatnonzero(part.group_of == group) for part in (training, validation)]
            trees = []
            if self.options.per_group and len(np.unique(training.outcomes[rows[0]])) == 2:
                parts = training.take(rows[0]), validation.take(rows[1])
                trees = diverse_trees(kind, *parts, training.features, self.seed)
            yield f"{name} {kind} tree", trees

    def select(self, goal: Goal) -> Model:
        chosen = choose_combinations(
            self.cells, goal, self.pool, self.blocks, self.shared, self.own
        )
        return self._assemble(self.pool.scorers, chosen, goal)

    learn = select


class CutoffLearner(Learner):
    """Scores with a cut-off per region and group, in regions drawn on the columns that matter."""

    pool: ScoredPool
    ladders: list[Ladder]
    doubt: float

    def _lay_out(self, chances: Floats, outcomes: Floats) -> None:
        """`chances` are the probabilities whose bias is to be removed."""
        sample, options = self.sample, self.options
        axes = space.all_axes(sample)
        points = coordinates(axes, sample.values)
        found = survey(points, sample, chances, self.goal, self.seed)
        self._draw_regions(sample, axes, found.weights)
        if options.n_regions == 1 and options.metric != "consistency":
            partitions = [(np.zeros_like(self.rows), 1.0)]
        else:
            partitions = weighted_partitions(
                self.assessed,
                points[self.rows],
                self.blocks.region_of,
                replace(found, bands=found.bands[self.rows]),
                self.goal,
                self.seed,
            )
        self.cells = Cells(self.assessed, outcomes[self.rows], partitions, CAUTION)

    def select(self, goal: Goal) -> Model:
        objective = Objective(self.cells, goal)
        chosen = choose_cutoffs(objective, self.pool, self.ladders, self.blocks, self.doubt)
        return self._assemble(self.pool.scorers, chosen, goal)


class ScorecardLearner(CutoffLearner):
    """It learns from the reference's probabilities, which are far less noisy than the labels."""

    doubt = 0.3

    def __init__(self, sample: Sample, options: Options) -> None:
        super().__init__(sample, options)
        self._lay_out(self.reference.out_of_fold, self.reference.out_of_fold)
        self.ladders = [Ladder(0, "scorecard", 1 / POINTS_PER_LOGIT)]

    def learn(self, goal: Goal) -> Model:
        blocks = self.blocks
        offsets = descent.offset_design(blocks.region_of, blocks.group_of, blocks.shape)
        scorer = fit_scorecard(Objective(self.cells, goal), *offsets)
        self.pool = ScoredPool([scorer], scorer.score(self.assessed.values)[None])
        return self.select(goal)


class OwnPoolLearner(CutoffLearner):
    """It goes by the labels, since the user's models may know more than the reference does."""

    doubt = 1.5

    def __init__(self, sample: Sample, options: Options, own: OwnPool) -> None:
        super().__init__(sample, options)
        scored = [own.score(number, sample, options) for number in range(len(own.estimators))]
        scores = np.array([scores for _, scores in scored])
        self.ladders, chances = [], []
        for number, estimator in enumerate(own.estimators):
            name = estimator_name(estimator)
            slope, shift = _log_odds_line(scores[number], sample, name)
            chances.append(expit(slope * scores[number] + shift))
            # Near a cut-off, the gain 2p - 1 is half the log-odds.
            scale = 0.5 / TEMPERATURE
            self.ladders.append(Ladder(number, name, scale * slope, scale * shift))
        self._lay_out(np.mean(chances, axis=0), sample.outcomes)
        self.pool = ScoredPool([scorer for scorer, _ in scored], scores[:, self.rows])

    learn = CutoffLearner.select

    def originals(self) -> dict[str, Model]:
        regions, groups = self.blocks.shape
        return {
            f"{each.name} as given": self._assemble(
                self.pool.scorers,
                [[Member(each.scorer, 0.0, each.name)] * groups] * regions,
                self.goal,
            )
            for each in self.ladders
        }


def _log_odds_line(scores: Floats, sample: Sample, name: str) -> tuple[float, float]:
    """The slope and shift that turn scores into log-odds. A higher score never lowers them."""
    centre, spread = scores.mean(), scores.std() or 1.0
    standard = ((scores - centre) / spread)[:, None]
    shift, slope = fit_logistic(standard, sample.outcomes, sample.weights, ridge=1.0)
    # Four standard errors below zero. A model with no skill at all is weak, but not a mistake.
    if slope < -4 / np.sqrt(len(sample) * np.var(sample.outcomes)):
        raise OptionError(
            f"{name} says {sample.label.values[1]!r} for the people whose label is "
            f"{sample.label.values[0]!r}, and the reverse. Give the label with the meaning that "
            "it had when that model was fitted."
        )
    slope = max(slope, 0.05) / spread
    return float(slope), float(shift - slope * centre)


def make_learner(sample: Sample, options: Options, own: OwnPool) -> Learner:
    if own.estimators:
        return OwnPoolLearner(sample, options, own)
    return (PaperLearner if options.pool in PAPER_POOLS else ScorecardLearner)(sample, options)
