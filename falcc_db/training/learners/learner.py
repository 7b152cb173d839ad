"""A learner makes regions and a pool from one sample, and then a model for any goal."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from falcc_db.model.model import Model
from falcc_db.model.regions import Axis, Regions
from falcc_db.training.data.roles import resolve_names
from falcc_db.training.data.sample import Sample
from falcc_db.training.operating_point import Forecast, within_reach
from falcc_db.training.options import Options
from falcc_db.training.pools.monotone import score_directions
from falcc_db.training.pools.teacher import Teacher
from falcc_db.training.regions import space
from falcc_db.training.regions.clustering import draw_regions, with_neighbours
from falcc_db.training.regions.partitions import survey, weighted_partitions
from falcc_db.training.selection.calibration import calibrate
from falcc_db.training.selection.cells import Cells
from falcc_db.training.selection.cutoffs import Ladder, choose_cutoffs
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.objective import Objective
from falcc_db.training.selection.search import Blocks, ModelMap, ScoredPool
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import Scorer

CAUTION = 3.0


@dataclass(frozen=True)
class Fit:
    """A fit is a pool with the members that were chosen for a goal. It has no probabilities yet."""

    goal: Goal
    pool: ScoredPool
    model_map: ModelMap
    model: Model
    decisions: Floats
    """These are its decisions on the rows that it was assessed on."""
    kept: dict[str, float] = field(default_factory=dict)
    """If fairness only weakened a plain scorecard, each column kept this share of its points."""


class Learner(ABC):
    cells: Cells
    pool: ScoredPool
    goal: Goal
    """This is what the options ask for, before any floor on the impact ratio."""

    def __init__(self, sample: Sample, options: Options) -> None:
        self.sample, self.options, self.seed = sample, options, options.random_state
        self.directions = score_directions(options, sample)
        self._teacher: Teacher | None = None

    @property
    def teacher(self) -> Teacher:
        """Fit it when it is first needed. Python 3.11's cached_property would block threads."""
        if self._teacher is None:
            self._teacher = Teacher(self.sample, self.seed, blind=self.options.blind)
        return self._teacher

    def learn(self, goal: Goal) -> Fit:
        """Find the best model for `goal`."""
        return self.select(goal, self.pool)

    def select(self, goal: Goal, pool: ScoredPool) -> Fit:
        """Choose from a pool that is already trained, which is quick."""
        model_map = self._choose(goal, pool)
        decisions = pool.decide(self.blocks, [member for row in model_map for member in row])
        model = self._assemble(pool.scorers, model_map, goal, self.regions)
        return Fit(goal, pool, model_map, model, decisions)

    @abstractmethod
    def _choose(self, goal: Goal, pool: ScoredPool) -> ModelMap: ...

    def finish(self, fit: Fit) -> Model:
        """Give the fit its probabilities."""
        model_map, levels = calibrate(self.cells, fit.goal, fit.pool, self.blocks, fit.model_map)
        model = self._assemble(fit.pool.scorers, model_map, fit.goal, self._stored_regions(fit))
        return replace(model, levels=levels)

    def _stored_regions(self, fit: Fit) -> Regions:
        """Regions that decide nothing must not make the model read a column without points."""
        scored = {name for scorer in fit.model.scorers for name in scorer.columns}
        axes = [axis for axis in self.regions.axes if axis.column in scored]
        if len(fit.model_map) > 1 or len(axes) == len(self.regions.axes):
            return self.regions
        return draw_regions(axes, self.sample, len(self.regions), self.seed)

    def objective(self, goal: Goal) -> Objective:
        return Objective(self.cells, goal)

    def loss(self, fit: Fit) -> float:
        """Give the paper's loss on the assessed rows, less a constant that all fits share."""
        value = self.objective(self.goal).error_and_bias(self.cells.tally(fit.decisions))[0]
        return float(value / (1 + self.goal.bias_weight))

    def forecasts(self, rows: Sample) -> dict[str, Forecast]:
        """Give the models that ours is compared with, by name, on other rows."""
        name = "unconstrained, blind" if self.options.blind else "unconstrained"
        return {name: Forecast(self.teacher.probabilities(rows))}

    def _free(self, axes: Sequence[Axis]) -> list[Axis]:
        """No region depends on a monotone column, so improving one cannot change the cut-off."""
        return [axis for axis in axes if axis.column not in self.directions]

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

    def _assemble(
        self, scorers: Sequence[Scorer], model_map: ModelMap, goal: Goal, regions: Regions
    ) -> Model:
        """Keep only the members, scorers and columns that the map can reach."""
        members = sorted(
            {m for row in model_map for m in row}, key=lambda m: (m.scorer, m.cutoff, m.knots)
        )
        used = sorted({member.scorer for member in members})
        numbers = {member: number for number, member in enumerate(members)}
        blind = self.options.blind or not self.sample.groups.columns
        shape = len(regions), 1 if blind else self.sample.group_count
        # A single block stands for every region and group.
        laid_out = np.broadcast_to([[numbers[m] for m in row] for row in model_map], shape)
        read = {axis.column for axis in regions.axes}.union(*(scorers[n].columns for n in used))
        return Model(
            label=self.sample.label,
            features=tuple(column for column in self.sample.features if column.name in read),
            groups=self.sample.groups,
            regions=regions,
            scorers=tuple(scorers[number] for number in used),
            pool=tuple(replace(member, scorer=used.index(member.scorer)) for member in members),
            model_map=tuple(map(tuple, laid_out.tolist())),
            blind=blind,
            on_unknown=self.options.on_unknown,
            favorable=goal.favorable,
        )


class CutoffLearner(Learner):
    """This cuts scores by region and group, in regions drawn on the columns that matter."""

    ladders: list[Ladder]
    doubt: float

    def _lay_out(self, chances: Floats, outcomes: Floats) -> None:
        """Draw the regions and partitions. `chances` are the probabilities to be made fair."""
        sample, options = self.sample, self.options
        every_axis = space.all_axes(sample)
        axes, points = self._free(every_axis), space.points_of(every_axis, sample)
        on_axes = space.points_of(axes, sample) if self.directions else points
        found = survey(on_axes, sample, chances, self.goal, self.seed)
        self._draw_regions(sample, axes, found.weights)
        rows, region_of = self.rows, self.blocks.region_of
        partitions = [(np.zeros_like(rows), 1.0)]
        if options.n_regions != 1 or options.metric == "consistency":
            given = self.assessed, points[rows], region_of, replace(found, bands=found.bands[rows])
            partitions = weighted_partitions(*given, self.goal, self.seed)
        self.cells = Cells(self.assessed, outcomes[self.rows], partitions, CAUTION)
        if options.has_one_cutoff:
            self.blocks = Blocks.of(self.assessed, np.zeros_like(self.rows), 1, blind=True)

    def _choose(self, goal: Goal, pool: ScoredPool) -> ModelMap:
        if self.options.approval_rate:
            goal = within_reach(goal, self.assessed, pool.scores)
        return choose_cutoffs(self.objective(goal), pool, self.ladders, self.blocks, self.doubt)
