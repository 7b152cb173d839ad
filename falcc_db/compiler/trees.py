"""A scorer in SQL: trees as CASE expressions, and linear terms as products."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from falcc_db.compiler.dialect import Dialect, add_up
from falcc_exporters.scorer import (
    AtMost,
    Condition,
    OneOf,
    Scorer,
    Split,
    Term,
    Tree,
    largest_sum,
    leaves,
)


@dataclass(frozen=True)
class Operand:
    """SQL for a column's value: a double or text, and NULL if it is missing."""

    sql: str
    has_missing: bool
    codes: tuple[str | float | None, ...] = ()
    """If given, the SQL is instead an index into these values. None stands for a missing one."""


class ScorerWriter:
    """Writes the pieces of one scorer. Whole leaves are written as integers, which add faster."""

    def __init__(self, scorer: Scorer, dialect: Dialect) -> None:
        self._dialect = dialect
        is_small = dialect.adds_integers and largest_sum(scorer.trees) < 2**31 - 1
        self._is_whole = is_small and all(
            float(leaf).is_integer() for tree in scorer.trees for leaf in leaves(tree)
        )

    def leaf(self, value: float) -> int | float:
        return int(value) if self._is_whole else float(value)

    def trees(self, trees: Sequence[Tree], operands: Mapping[str, Operand]) -> str:
        return add_up([self._tree(tree, operands) for tree in trees])

    def terms(self, terms: Sequence[Term], operands: Mapping[str, Operand]) -> str:
        return add_up([self._term(term, operands[term.column]) for term in terms])

    def _tree(self, tree: Tree, operands: Mapping[str, Operand]) -> str:
        branches = []
        # A chain of splits is one flat CASE, which nests less and runs faster.
        while isinstance(tree, Split):
            condition, answer = (
                tree.condition,
                isinstance(tree.no, Split) or not isinstance(tree.yes, Split),
            )
            taken, tree = (tree.yes, tree.no) if answer else (tree.no, tree.yes)
            test = self._test(condition, answer, operands[condition.column])
            branches.append(f"WHEN {test} THEN {self._tree(taken, operands)}")
        last = self._dialect.literal(self.leaf(tree))
        return f"CASE {' '.join(branches)} ELSE {last} END" if branches else last

    def _test(self, condition: Condition, answer: bool, operand: Operand) -> str:
        """Whether the condition has that answer."""
        if isinstance(condition, OneOf) and operand.codes:
            passing = {*condition.values, *[None] * condition.missing}
            answers = [(value in passing) == answer for value in operand.codes]
            if answers.count(False) == 1:
                return f"{operand.sql} <> {answers.index(False)}"
            return self._dialect.among(operand.sql, [n for n, holds in enumerate(answers) if holds])
        if isinstance(condition, AtMost):
            limit = self._dialect.beside_double(condition.limit)
            test = f"{operand.sql} {'<=' if answer else '>'} {limit}"
        else:
            test = self._dialect.among(operand.sql, condition.values)
            test = test if answer else f"NOT ({test})"
        if not operand.has_missing:
            return test
        if condition.missing == answer:
            return f"{test} OR {operand.sql} IS NULL"
        return (
            test
            if answer or isinstance(condition, AtMost)
            else f"{test} AND {operand.sql} IS NOT NULL"
        )

    def _term(self, term: Term, operand: Operand) -> str:
        value = operand.sql
        if operand.has_missing:
            value = f"COALESCE({value}, {self._dialect.double(term.fill)})"
        return self._dialect.scaled(value, term.origin, term.weight)
