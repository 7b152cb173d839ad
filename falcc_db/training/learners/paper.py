"""Learn by the paper's own recipe."""

from collections.abc import Iterator

import numpy as np

from falcc_db.model.model import Member
from falcc_db.training.data.sample import Sample
from falcc_db.training.learners.learner import Learner
from falcc_db.training.operating_point import Forecast, make_goal
from falcc_db.training.options import Options
from falcc_db.training.pools.paper import diverse_trees
from falcc_db.training.regions import space
from falcc_db.training.selection.cells import Cells
from falcc_db.training.selection.combinations import choose_combinations
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.search import ModelMap, ScoredPool
from falcc_exporters.scorer import Scorer

VALIDATION_SHARE = 35 / 85


class PaperLearner(Learner):
    """The pool is single trees, which are assessed in regions drawn on every ordinary column."""

    def __init__(self, sample: Sample, options: Options) -> None:
        super().__init__(sample, options)
        self.goal = make_goal(Forecast(self.teacher.out_of_fold), sample, options)
        training, validation = sample.split(VALIDATION_SHARE, self.seed)
        axes = self._free(space.all_axes(validation))
        self._draw_regions(validation, axes, np.ones(len(axes)))
        scorers: list[Scorer] = []
        members = []
        for name, trees in self._train_pools(training.labelled, validation.labelled):
            first = len(scorers)
            members.append([Member(first + n, 0.0, f"{name} {n + 1}") for n in range(len(trees))])
            scorers += trees
        self.shared, *self.own = members
        self.pool = ScoredPool(scorers, np.array([s.score(self.assessed.values) for s in scorers]))
        partitions = [(np.zeros_like(self.rows), 0.0), (self.blocks.region_of, 1.0)]
        outcomes = self.assessed.outcomes_or(self.teacher.probabilities(self.assessed))
        self.cells = Cells(self.assessed, outcomes, partitions, caution=0)

    def _train_pools(
        self, training: Sample, validation: Sample
    ) -> Iterator[tuple[str, list[Scorer]]]:
        """Train the trees for everyone, and then those for each group alone."""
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

    def _choose(self, goal: Goal, pool: ScoredPool) -> ModelMap:
        return choose_combinations(self.cells, goal, pool, self.blocks, self.shared, self.own)
