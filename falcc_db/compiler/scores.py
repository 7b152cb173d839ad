"""A row's score as one SQL expression: trees as CASE expressions, and linear terms as products."""

from collections import defaultdict
from collections.abc import Sequence

from falcc_db.compiler.dialect import add_up
from falcc_db.compiler.grids import Grid, GridDialect, tabulate
from falcc_db.compiler.inputs import CodedInputs, values_by_code
from falcc_db.schema.columns import Column
from falcc_exporters.scorer import (
    AtMost,
    Condition,
    Scorer,
    Split,
    Term,
    Tree,
    largest_sum,
    leaves,
    passes,
)


class ScorerWriter:
    """Writes one scorer. Whole leaves are written as integers, which add faster."""

    def __init__(self, scorer: Scorer, columns: Sequence[Column], inputs: CodedInputs) -> None:
        self._scorer, self._inputs, self._dialect = scorer, inputs, inputs.dialect
        self._columns = {column.name: column for column in columns}
        is_small = self._dialect.adds_integers and largest_sum(scorer.trees) < 2**31 - 1
        self._is_whole = is_small and all(
            float(leaf).is_integer() for tree in scorer.trees for leaf in leaves(tree)
        )

    def sql(self, *, by_grids: bool = False) -> str:
        """The twin of `Scorer.score`. The trees that read one text column alone are a look-up."""
        dialect, trees, addends = self._dialect, self._scorer.trees, []
        if by_grids and isinstance(dialect, GridDialect):
            grids, trees = tabulate(trees, [*self._columns.values()])
            for grid in grids:
                positions = [side.position(self._inputs, dialect) for side in grid.sides]
                addends.append(dialect.cell(self._sums(grid), grid.shape, positions))
        by_text: dict[str | None, list[Tree]] = defaultdict(list)
        for tree in trees:
            names = [*Scorer((tree,)).columns]
            is_lookup = len(names) == 1 and self._columns[names[0]].kind == "text"
            by_text[names[0] if is_lookup else None].append(tree)
        for name, alike in by_text.items():
            if name is not None:
                sums = self._sums(Grid(tuple(alike), self._columns))
                addends.append(dialect.pick(self._inputs.reference(name), sums))
        addends += [add_up([*map(self._tree, by_text[None])])] if by_text[None] else []
        terms = [*map(self._term, self._scorer.terms)]
        return add_up([add_up(part) for part in (addends, terms) if part] or ["0"])

    def _leaf(self, value: float) -> int | float:
        return int(value) if self._is_whole else float(value)

    def _sums(self, grid: Grid) -> list[int | float]:
        return [*map(self._leaf, grid.sums)]

    def _tree(self, tree: Tree) -> str:
        branches = []
        # A chain of splits is one flat CASE, which nests less and runs faster.
        while isinstance(tree, Split):
            answer = isinstance(tree.no, Split) or not isinstance(tree.yes, Split)
            test = self._test(tree.condition, answer)
            taken, tree = (tree.yes, tree.no) if answer else (tree.no, tree.yes)
            branches.append(f"WHEN {test} THEN {self._tree(taken)}")
        last = self._dialect.literal(self._leaf(tree))
        return f"CASE {' '.join(branches)} ELSE {last} END" if branches else last

    def _test(self, condition: Condition, answer: bool) -> str:
        """Whether the condition has that answer."""
        column, value = self._columns[condition.column], self._inputs.reference(condition.column)
        if column.kind == "text":
            answers = [passes(condition, each) == answer for each in values_by_code(column)]
            if answers.count(False) == 1:
                return f"{value} <> {answers.index(False)}"
            return self._dialect.among(value, [n for n, holds in enumerate(answers) if holds])
        if isinstance(condition, AtMost):
            test = (
                f"{value} {'<=' if answer else '>'} {self._dialect.beside_double(condition.limit)}"
            )
        else:
            test = self._dialect.among(value, condition.values)
            test = test if answer else f"NOT ({test})"
        if column.has_missing and condition.missing == answer:
            return f"{test} OR {value} IS NULL"
        may_hold_for_null = column.has_missing and not answer and not isinstance(condition, AtMost)
        return f"{test} AND {value} IS NOT NULL" if may_hold_for_null else test

    def _term(self, term: Term) -> str:
        value = self._inputs.reference(term.column)
        if self._columns[term.column].has_missing:
            value = f"COALESCE({value}, {self._dialect.double(term.fill)})"
        return self._dialect.scaled(value, term.origin, term.weight)
