"""One scorer's score and points in SQL: the twin of `model.shortfalls`.

A tree on several columns is walked once, to the number of a leaf. Its score and each column's
points are then looked up, so that the SQL grows with the splits and not with splits times columns.
"""

from collections import defaultdict
from collections.abc import Sequence

from falcc_db.compiler.decision import Decision
from falcc_db.model.shortfalls import MOST_POINTS, Shortfalls, number_leaves
from falcc_exporters import simplify
from falcc_exporters.dialect import add_up
from falcc_exporters.scorer import Scorer, Tree, map_leaves

LEAVES_PER_BRANCH = 12
"""A branch of a CASE is about as long as this many entries of a list."""


class ScorerParts:
    def __init__(self, decision: Decision, number: int) -> None:
        self._decision, self._scorer = decision, decision.model.scorers[number]
        self._numbered = [number_leaves(tree) for tree in self._scorer.trees]
        self._leaf_names = {
            n: decision.let(f"leaf_{number}_{n}", "INTEGER", decision.score_of(Scorer((tree,))))
            for n, (tree, _) in enumerate(self._numbered)
            if len(Scorer((tree,)).columns) > 1
        }

    def score(self) -> str:
        """This equals `Scorer.score` in every bit, since the sum over the trees is exact."""
        trees, terms = self._scorer.trees, self._scorer.terms
        simple = [tree for position, tree in enumerate(trees) if position not in self._leaf_names]
        addends = [self._merged(simple)]
        addends += [self._by_leaf(n, self._numbered[n][1]) for n in self._leaf_names]
        linear = [self._decision.score_of(Scorer((), terms))] if terms else []
        return add_up([add_up(addends), *linear])

    def points(self, shortfalls: Shortfalls) -> dict[str, str]:
        """The points that each column costs, as a BIGINT."""
        dialect = self._decision.dialect
        addends: dict[str, list[str]] = defaultdict(list)
        simple: dict[str, list[Tree]] = defaultdict(list)
        for position in range(len(self._numbered)):
            for column, points in shortfalls.by_leaf(position).items():
                if position in self._leaf_names:
                    addends[column].append(self._by_leaf(position, points))
                else:
                    simple[column].append(self._with_leaves(position, points))
        for column, trees in simple.items():
            addends[column].append(dialect.cast(self._merged(trees), "BIGINT"))
        for column, terms in shortfalls.terms().items():
            unbounded = self._decision.score_of(Scorer((), terms))
            bounded = dialect.clip(unbounded, -MOST_POINTS, MOST_POINTS)
            addends[column].append(dialect.cast(f"FLOOR({bounded})", "BIGINT"))
        return {column: add_up(parts) for column, parts in addends.items()}

    def _with_leaves(self, position: int, points: Sequence[int]) -> Tree:
        return map_leaves(self._numbered[position][0], lambda leaf: float(points[int(leaf)]))

    def _merged(self, trees: Sequence[Tree]) -> str:
        merged = simplify.merge_by_column(simplify.merge_alike_trees(Scorer(tuple(trees))))
        return self._decision.score_of(simplify.drop_dead_branches(merged))

    def _by_leaf(self, position: int, results: Sequence[int] | Sequence[float]) -> str:
        dialect, leaf = self._decision.dialect, self._leaf_names[position]
        # A column that a large tree seldom reads has the same points in long runs of leaves.
        ends = [n for n in range(len(results) - 1) if results[n] != results[n + 1]]
        if ends and len(results) > LEAVES_PER_BRANCH * len(ends):
            branches = (
                f"WHEN {leaf} <= {end} THEN {dialect.literal(results[end])}" for end in ends
            )
            found = f"CASE {' '.join(branches)} ELSE {dialect.literal(results[-1])} END"
        else:
            found = dialect.pick(leaf, results)
        return dialect.cast(found, "BIGINT") if isinstance(results[0], int) else found
