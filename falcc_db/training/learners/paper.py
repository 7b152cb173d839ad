"""Learn by the paper's own recipe, from a diverse pool of single trees (its section 3.3)."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from falcc_db.model.model import Member
from falcc_db.schema.columns import Column
from falcc_db.training.data.sample import Sample
from falcc_db.training.learners.learner import Learner
from falcc_db.training.operating_point import Forecast, make_goal
from falcc_db.training.options import Options
from falcc_db.training.parallel import in_parallel
from falcc_db.training.pools.encoding import export_for, make_encoder, plain_frame
from falcc_db.training.regions import space
from falcc_db.training.selection.cells import Cells
from falcc_db.training.selection.combinations import choose_combinations
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.search import ModelMap, ScoredPool
from falcc_exporters.arrays import Mask
from falcc_exporters.scorer import Scorer

VALIDATION_SHARE = 35 / 85
FEWEST_TREES, MOST_TREES = 5, 20
DEPTHS = range(1, 8)
CRITERIA = ("gini", "entropy")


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


def diversity(is_right: Mask) -> float:
    """Measure the non-pairwise entropy, from 0 to 1. `is_right` has a row for each member."""
    members, right = len(is_right), is_right.sum(axis=0)
    return float(np.minimum(right, members - right).mean() / max(members // 2, 1))


def diverse_trees(
    kind: str, training: Sample, validation: Sample, columns: Sequence[Column], seed: int
) -> list[Scorer]:
    """Search depth, criterion and size for the ensemble whose trees differ most in their errors."""
    encoder = make_encoder(columns)
    rows = plain_frame(training, columns)
    inputs = encoder.fit_transform(rows)
    assessed = encoder.transform(plain_frame(validation, columns))

    def most_diverse_prefix(setting: tuple[int, str]) -> tuple[float, list[Any]]:
        trees = _fit_trees(kind, *setting, inputs, training, seed)
        is_right = np.array([tree.predict(assessed) == validation.outcomes for tree in trees])
        sizes = range(min(FEWEST_TREES, len(trees)), len(trees) + 1)
        size = max(sizes, key=lambda size: diversity(is_right[:size]))
        return diversity(is_right[:size]), trees[:size]

    found = in_parallel(most_diverse_prefix, itertools.product(DEPTHS, CRITERIA))
    _, trees = max(found, key=lambda result: result[0])
    return [export_for(make_pipeline(encoder, tree), rows, training) for tree in trees]


def _fit_trees(
    kind: str, depth: int, criterion: str, inputs: Any, training: Sample, seed: int
) -> list[Any]:
    data = (inputs, training.outcomes, training.weights)
    shape = {"max_depth": depth, "criterion": criterion, "random_state": seed}
    if kind == "random_forest":
        return RandomForestClassifier(MOST_TREES, **shape).fit(*data).estimators_
    tree = DecisionTreeClassifier(**shape).fit(*data)
    # AdaBoost refuses to start from a tree that is no better than chance.
    if tree.score(*data) <= 0.5 + 1e-9:
        return [tree]
    return (
        AdaBoostClassifier(tree, n_estimators=MOST_TREES, random_state=seed).fit(*data).estimators_
    )
