"""What an engine needs in order to score through one plain SELECT, which creates nothing."""

import json
import math
import string
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, TypeAlias

from falcc_db import limits
from falcc_db.compiler.dialect import Constant, Dialect
from falcc_db.compiler.inputs import ROW, Inputs
from falcc_db.compiler.outputs import OUTPUTS
from falcc_db.compiler.program import Program, listed
from falcc_db.model.model import Model
from falcc_exporters.scorer import pairwise

ConstantRows: TypeAlias = Sequence[Sequence[Constant]]
MOST_ARGUMENTS = 100
"""SQLite and Trino take at most 127 arguments in a call."""
RESERVED = f"(SELECT {', '.join(f'1 AS {name}' for name in OUTPUTS)}) AS falcc__reserved"
IS_UNSCORED = f"COALESCE({', '.join(OUTPUTS)}) = 1"
"""A source's earlier results would come first, and so pass for the new ones. Beside RESERVED their
names are ambiguous, so this condition is an error for such a source, and true for any other."""


class QueryWriter(ABC):
    """The module `query` in an engine's folder sets `WRITER` to one of these."""

    dialect: ClassVar[Dialect]
    engine: ClassVar[str]
    """The engine's name in messages."""
    most_bytes: ClassVar[int] = limits.MAX_SQL_BYTES
    """The longest query that the engine takes with its default settings."""

    @abstractmethod
    def select(self, program: Program, model: Model, source: str) -> str:
        """A query for all the source's columns and the program's results, but none of its steps.

        The query raises an error for a column of the wrong type. It leaves out the results of an
        earlier scoring, or else fails on them. If the engine could not run it for any reason but
        its length, this method raises a LimitError that names the engine.
        """

    def require_at_most(self, count: int, limit: int, what: str) -> None:
        fix = "Leave out the reasons, or train fewer or shallower trees on fewer columns."
        limits.require_at_most(count, limit, f"{what} for {self.engine}", fix)

    def accepted(self, program: Program, model: Model, value: str = "TRUE") -> str:
        """SQL that raises an error for a column of the wrong type, and otherwise gives `value`."""
        return program.accepting(Inputs(self.dialect).type_refusals(model.columns), value)

    def naming(self, columns: Mapping[str, str]) -> str:
        """The items of a SELECT that gives each SQL expression one of the user's names."""
        return listed({self.dialect.identifier(name): sql for name, sql in columns.items()})

    def rows(self, types: Mapping[str, str], rows: ConstantRows) -> str:
        """A table of constants for a FROM clause. `types` has the name and type of each column."""
        return f"(VALUES\n{self.tuples(rows)}\n) AS falcc__rows ({', '.join(types)})"

    def tuples(self, rows: ConstantRows) -> str:
        return ",\n".join(f"({self.dialect.literals(row)})" for row in rows)


class QueryDialect(Dialect):
    """The spellings that most of the engines share which score only through the plain query."""

    least_name: ClassVar[str] = "LEAST"
    greatest_name: ClassVar[str] = "GREATEST"

    def least(self, numbers: Sequence[str]) -> str:
        return _in_groups(self.least_name, numbers)

    def greatest(self, numbers: Sequence[str]) -> str:
        """Here one NULL among the numbers would make the result NULL."""
        known = ["-1", *(f"COALESCE({number}, -1)" for number in numbers)]
        return f"NULLIF({_in_groups(self.greatest_name, known)}, -1)"

    def clip(self, number: str, low: float, high: float) -> str:
        raised = f"{self.greatest_name}({number}, {self.literal(low)})"
        return f"{self.least_name}({raised}, {self.literal(high)})"

    def fold(self, text: str, spaces: str) -> str:
        upper, lower = string.ascii_uppercase, string.ascii_lowercase
        return f"TRIM(TRANSLATE({text}, '{upper}', '{lower}'), {self.text(spaces)})"

    def union_over(self, count: int, body: Callable[[str], str]) -> str:
        """An engine that cannot loop over the numbers gets the body once for each."""
        return pairwise([body(str(number)) for number in range(count)], self.bit_or)

    def bit_or(self, first: str, second: str) -> str:
        return f"({first} | {second})"


def unscored(source: str) -> str:
    """The same rows, from a subquery that fails if they have the results of an earlier scoring."""
    return f"(SELECT {ROW}.* FROM {source} AS {ROW}\nCROSS JOIN {RESERVED}\nWHERE {IS_UNSCORED})"


def as_json(rows: ConstantRows) -> str:
    """JSON has no infinite numbers, so they are written as texts, which a cast to double reads."""
    spelled = {math.inf: "Infinity", -math.inf: "-Infinity"}
    cells = [[spelled.get(c, c) if isinstance(c, float) else c for c in row] for row in rows]
    return json.dumps(cells, ensure_ascii=False, separators=(",", ":"))


def _in_groups(function: str, values: Sequence[str]) -> str:
    """A single value is left bare, since SQLite's min and max would be aggregates of it."""
    groups = [values[n : n + MOST_ARGUMENTS] for n in range(0, len(values), MOST_ARGUMENTS)]
    calls = [f"{function}({', '.join(group)})" if group[1:] else group[0] for group in groups]
    return pairwise(calls, lambda left, right: f"{function}({left}, {right})")
