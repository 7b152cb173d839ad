"""One scorer's score and points in SQL: the twin of `model.shortfalls`.

A tree on several columns is walked once, to the number of a leaf. Its score and each column's
points are then looked up, so that the SQL grows with the splits and not with splits times columns.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from falcc_db.compiler.dialect import add_up
from falcc_db.compiler.reading import Reading
from falcc_db.compiler.values import Read
from falcc_db.model.shortfalls import MOST_POINTS, Shortfalls, number_leaves
from falcc_db.schema.columns import Column
from falcc_exporters import simplify
from falcc_exporters.scorer import Scorer, Term, Tree, map_leaves

LEAVES_PER_BRANCH = 12
"""A branch of a CASE is about as long as this many entries of a list."""


class ScorerParts:
    def __init__(self, reading: Reading, number: int) -> None:
        self._reading, self._scorer = reading, reading.model.scorers[number]
        self._numbered = [number_leaves(tree) for tree in self._scorer.trees]
        self._leaves = {
            n: reading.let(f"leaf_{number}_{n}", "INTEGER", partial(reading.score, Scorer((tree,))))
            for n, (tree, _) in enumerate(self._numbered)
            if len(Scorer((tree,)).columns) > 1
        }
        self._score = reading.let(f"score_{number}", "DOUBLE", self._sum)

    def score(self, read: Read) -> str:
        return read(self._score)

    def _sum(self, read: Read) -> str:
        """This equals `Scorer.score` in every bit, since the sum over the trees is exact."""
        trees, terms = self._scorer.trees, self._scorer.terms
        simple = [tree for position, tree in enumerate(trees) if position not in self._leaves]
        addends = [self._merged(simple, read)]
        addends += [self._by_leaf(n, self._numbered[n][1], read) for n in self._leaves]
        linear = [self._reading.score(Scorer((), terms), read)] if terms else []
        return add_up([add_up(addends), *linear])

    def points(self, shortfalls: Shortfalls) -> Callable[[str, Read], str]:
        """How to write the points that a column costs, as a BIGINT."""
        dialect, terms = self._reading.dialect, shortfalls.terms()
        columns = {column.name: column for column in self._reading.model.columns}
        by_tree: dict[str, dict[int, list[int]]] = defaultdict(dict)
        for position in range(len(self._numbered)):
            for column, points in shortfalls.by_leaf(position).items():
                by_tree[column][position] = points

        def write(column: str, read: Read) -> str:
            trees = by_tree[column].items()
            addends = [self._by_leaf(n, points, read) for n, points in trees if n in self._leaves]
            if simple := [self._with_leaves(n, pts) for n, pts in trees if n not in self._leaves]:
                addends.append(dialect.cast(self._merged(simple, read), "BIGINT"))
            if column in terms:
                sql = self._reading.score(Scorer((), terms[column]), read)
                if not _stays_small(terms[column], columns[column]):
                    sql = dialect.clip(sql, -MOST_POINTS, MOST_POINTS)
                addends.append(dialect.cast(f"FLOOR({sql})", "BIGINT"))
            return add_up(addends or [dialect.cast("0", "BIGINT")])

        return write

    def _with_leaves(self, position: int, points: Sequence[int]) -> Tree:
        return map_leaves(self._numbered[position][0], lambda leaf: float(points[int(leaf)]))

    def _merged(self, trees: Sequence[Tree], read: Read) -> str:
        merged = simplify.merge_by_column(simplify.merge_alike_trees(Scorer(tuple(trees))))
        return self._reading.score(simplify.drop_dead_branches(merged), read)

    def _by_leaf(self, position: int, results: Sequence[int] | Sequence[float], read: Read) -> str:
        dialect, leaf = self._reading.dialect, read(self._leaves[position])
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


def _stays_small(terms: Sequence[Term], column: Column) -> bool:
    """Whether no value that can get a decision brings the terms' sum near the most points."""
    numbers = [*column.bounds, column.typical, *map(float, column.categories)]
    largest = (
        max(abs((number - term.origin) * term.weight) for number in (*numbers, term.fill))
        for term in terms
    )
    return sum(largest) < MOST_POINTS / 2
