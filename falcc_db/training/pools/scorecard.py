"""The default score has points for each column, and a few small trees for what those miss.

It is fitted to error and bias together, or else to the outcomes alone, and never reads a sensitive
column. Its form follows what is cheap in SQL: a product per number, a look-up per text column, and
few branches.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, stats
from scipy.special import logit

from falcc_db.training.pools.bins import Bins, NumberBins, TextBins, bin_column, revealed
from falcc_db.training.pools.monotone import as_constraints, in_order, order_of_signs
from falcc_db.training.pools.parts import Part, number_part, rebinned, text_part, tree_part
from falcc_db.training.pools.shapes import INSISTENCE, Steps, at_every_limit, find_turns
from falcc_db.training.pools.trees import LEAF_RIDGE, LEAVES, grow_trees
from falcc_db.training.regions.space import number_axes
from falcc_db.training.selection import descent
from falcc_db.training.selection.goal import TEMPERATURE
from falcc_db.training.selection.losses import (
    LOG_ODDS_PER_SCORE,
    RISK_WEIGHT,
    RankingLoss,
    RiskLoss,
)
from falcc_db.training.selection.matrices import Design
from falcc_db.training.selection.objective import Objective
from falcc_db.training.selection.search import Blocks
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import Scorer, Term

POINTS_PER_LOGIT = 256
TREES_PER_ROUND = 4
LEARNING_RATE = 0.5
LEAST_PRICE = 1.0
"""However few the rows, a part of a fair score must save this much loss, in units of one row."""
SIGNIFICANCE = 0.01
REVEALING = 0.02
"""A column that explains this share of the variance of the groups could serve as a proxy."""


@dataclass(frozen=True)
class Plan:
    directions: Mapping[str, int]
    """The score never falls as a column with 1 rises, nor as one with -1 falls."""
    rounds: int
    """Trees are added this many times."""
    discount: float
    """The parts' prices are divided by this."""
    certainty: float
    """Each row tells this many times as much as an independent person would."""
    interactions: bool
    is_plain: bool
    """A plain score is fitted to the outcomes alone."""
    needs_evidence: bool
    """No column that reveals the groups may then get points by chance."""


class _Scorecard:
    def __init__(self, objective: Objective, plan: Plan, parts: list[Part]) -> None:
        self.objective, self.plan, self.parts = objective, plan, parts
        self.weights = [np.zeros(len(part.ridges)) for part in parts]
        self._stack()

    def _stack(self) -> None:
        self.design = Design([each for part in self.parts for each in part.matrices])
        self.ridges = np.concatenate([part.ridges for part in self.parts])

    @property
    def scores(self) -> Floats:
        return self.design @ np.concatenate(self.weights)

    @property
    def loss(self) -> descent.DecisionLoss:
        if self.plan.is_plain:
            return RiskLoss(self.objective)
        return RankingLoss(self.objective, self.scores)

    def _set_weights(self, weights: Floats) -> None:
        self.weights = np.split(weights, np.cumsum([len(p.ridges) for p in self.parts])[:-1])

    def start_from(self, targets: Floats) -> None:
        per_row = self.objective.cells.sample.weights
        matrix = descent.curvature_matrix(self.design, per_row, self.ridges)
        self._set_weights(linalg.solve(matrix, self.design.sums(per_row * targets), assume_a="pos"))

    def refit(self) -> None:
        start, loss = np.concatenate(self.weights), self.loss
        constraints = as_constraints([p.order for p in self.parts], list(map(len, self.weights)))
        self._set_weights(
            descent.descend(loss, self.design, self.ridges, start, constraints=constraints)
        )
        self.weights[0][0] += loss.shift(self.scores)

    def grow(self, columns: list[Bins], steps: Mapping[str, Steps]) -> None:
        """Sort the categories that share bins afresh, and add a few trees."""
        loss, scores = self.loss, self.scores
        slopes, curvatures = loss(scores)[1], loss.curvatures(scores)
        for number, part in enumerate(self.parts):
            # What a category adds beside the other columns is not what it says on its own.
            if part.bins and part.bins.are_shared:
                before = self.weights[number][part.bins.among_used]
                wanted = before - slopes / curvatures
                bins, weights = rebinned(part.bins, loss.sample, wanted, curvatures)
                self.parts[number], self.weights[number] = text_part(bins), weights
                slopes = slopes + curvatures * (weights[bins.among_used] - before)
        for _ in range(TREES_PER_ROUND if columns else 0):
            part, leaves, change = self._next_tree(columns, steps, slopes, curvatures)
            slopes = slopes + curvatures * change
            self.parts.append(part)
            self.weights.append(leaves)
        self._stack()

    def _next_tree(
        self, columns: list[Bins], steps: Mapping[str, Steps], slopes: Floats, curvatures: Floats
    ) -> tuple[Part, Floats, Floats]:
        """Give a tree's part, its leaves, and what it adds to each row.

        A tree keeps the numbers' shapes, unless the data insist on an interaction that breaks them.
        """
        plan = self.plan
        asked = {name: steps[name] for name in plan.directions}
        ways, found = [steps, asked][: 1 + plan.interactions], []
        handicaps = 0.0, INSISTENCE * RISK_WEIGHT / plan.certainty
        grown = grow_trees(columns, slopes, curvatures, ways, plan.interactions)
        for (tree, leaf_of), kept, handicap in zip(grown, ways, handicaps, strict=False):
            slope, curvature = (np.bincount(leaf_of, each, LEAVES) for each in (slopes, curvatures))
            leaves = -slope / (curvature + LEAF_RIDGE)
            part, moves = tree_part(tree, leaf_of, kept), LEARNING_RATE * leaves
            if not (handicap and part.column):
                found.append((handicap + slope @ leaves, (part, moves, moves[leaf_of])))
        return min(found, key=lambda each: each[0])[1]

    def prune(self) -> None:
        """Drop the parts that are not worth their time in SQL."""
        scale = len(self.design) / TEMPERATURE / self.plan.discount
        # A plain score keeps its small parts, since weakening has nothing else to choose from.
        least = 0.0 if self.plan.is_plain else LEAST_PRICE
        self._drop({(n,): max(scale * p.price, least) for n, p in enumerate(self.parts) if p.price})

    def prune_chance(self, names: Collection[str]) -> None:
        """Drop each of these columns whose points, beside the others', could be due to chance."""
        prices = {}
        for name in dict.fromkeys(part.column for part in self.parts if part.column in names):
            own = {n: part for n, part in enumerate(self.parts) if part.column == name}
            freedom = sum(
                len(p.bins.column.categories if p.bins else p.ridges) for p in own.values()
            )
            by_chance = stats.chi2.isf(SIGNIFICANCE, max(freedom, 1)) / 2
            prices[tuple(own)] = RISK_WEIGHT * by_chance / self.plan.certainty
        self._drop(prices)

    def _drop(self, prices: Mapping[tuple[int, ...], float]) -> None:
        """Drop sets of parts, least useful first, whose work the rest can do for under their price.

        This is Optimal Brain Surgeon (Hassibi and Stork, 1993) on groups of weights.
        """
        per_row = self.loss.curvatures(self.scores)
        inverse = linalg.inv(descent.curvature_matrix(self.design, per_row, self.ridges))
        weights = np.concatenate(self.weights)
        part_of = np.repeat(np.arange(len(self.parts)), list(map(len, self.weights)))
        spans = {parts: np.flatnonzero(np.isin(part_of, parts)) for parts in prices}

        def worth(parts: tuple[int, ...]) -> float:
            span = spans[parts]
            lost = weights[span] @ np.linalg.solve(inverse[np.ix_(span, span)], weights[span]) / 2
            return float(lost / prices[parts])

        dropped: set[int] = set()
        while spans and worth(weakest := min(spans, key=worth)) < 1:
            span = spans.pop(weakest)
            shift = np.linalg.solve(inverse[np.ix_(span, span)], inverse[span]).T
            weights = weights - shift @ weights[span]
            inverse = inverse - shift @ inverse[span]
            dropped.update(weakest)
        kept = [number for number in range(len(self.parts)) if number not in dropped]
        self.parts = [self.parts[number] for number in kept]
        self.weights = [weights[part_of == number] for number in kept]
        self._stack()
        self.refit()

    def scorer(self) -> Scorer:
        pieces = [
            piece
            for part, weights in zip(self.parts, self.weights, strict=True)
            for piece in part.build(in_order(weights * POINTS_PER_LOGIT, part.order))
        ]
        trees = [piece for piece in pieces if not isinstance(piece, Term)]
        return Scorer.of(trees, [piece for piece in pieces if isinstance(piece, Term)])


def fit_scorecard(objective: Objective, blocks: Blocks, plan: Plan) -> Scorer:
    """Fit a score in points. Offsets stand in for the blocks' cut-offs, which are chosen later."""
    sample, targets = objective.cells.sample, objective.cells.outcomes
    columns = [bin_column(column, sample, targets) for column in sample.features]
    numbers = {bins.column.name: bins for bins in columns if isinstance(bins, NumberBins)}
    turns = find_turns(columns, sample, plan.certainty)
    shapes: dict[str, Steps | int] = {**dict.fromkeys(numbers, 0), **turns, **plan.directions}
    axes = {axis.column: axis for axis in number_axes(sample, without_codes=True)}
    parts = [
        Part(*descent.offset_design(blocks), lambda points: [float(round(points[0]))], price=None),
        *(
            number_part(axis, numbers[name].column, sample, shapes[name])
            for name, axis in axes.items()
        ),
        *(text_part(bins) for bins in columns if isinstance(bins, TextBins)),
    ]
    card = _Scorecard(objective, plan, parts)
    log_odds = logit(np.clip([*targets, objective.goal.threshold], 1e-4, 1 - 1e-4))
    card.start_from((log_odds[:-1] - log_odds[-1]) / LOG_ODDS_PER_SCORE)
    card.refit()
    # From here on, a number that was free keeps the direction that its slope has taken.
    for number, name in enumerate(axes, start=1):
        if shapes[name] == 0:
            shapes[name] = sign = 1 if card.weights[number][0] >= 0 else -1
            card.parts[number] = replace(parts[number], order=order_of_signs([sign]))
    steps = {name: at_every_limit(shapes[name], numbers[name].limits) for name in numbers}
    # A test on hundreds of categories costs more in SQL than all the other trees together.
    tested = [
        bins
        for bins in columns
        if isinstance(bins, NumberBins) or (plan.interactions and not bins.are_shared)
    ]
    for _ in range(plan.rounds):
        card.grow(tested, steps)
        card.refit()
    card.prune()
    if plan.needs_evidence:
        card.prune_chance([c.column.name for c in columns if revealed(c, sample) > REVEALING])
    return card.scorer()
