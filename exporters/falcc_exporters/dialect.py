"""How an engine spells the few things that scoring needs. Arguments and results are SQL text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeAlias

from sqlglot import exp

Constant: TypeAlias = bool | int | float | str | None


class Dialect(ABC):
    name: ClassVar[str]
    """The engine's name in sqlglot."""
    double_type: ClassVar[str] = "DOUBLE"
    text_type: ClassVar[str] = "VARCHAR"

    def identifier(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def text(self, value: str) -> str:
        return exp.Literal.string(value).sql(self.name)

    def double(self, value: float) -> str:
        """Through text: a bare 0.1 is a decimal, and exponents do not survive every export."""
        return self.as_double(f"'{float(value)!r}'")

    def literal(self, value: Constant) -> str:
        if value is None or isinstance(value, bool):
            return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
        if isinstance(value, str):
            return self.text(value)
        return str(value) if isinstance(value, int) else self.double(value)

    def literals(self, values: Sequence[Constant]) -> str:
        return ", ".join(map(self.literal, values))

    def as_double(self, value: str) -> str:
        return f"CAST({value} AS {self.double_type})"

    def as_number(self, value: str) -> str:
        """A column of numbers or booleans as doubles."""
        return self.as_double(value)

    def among(self, value: str, values: Sequence[Constant]) -> str:
        return f"{value} IN ({self.literals(values)})" if values else "FALSE"

    def match(self, value: str, keys: Sequence[Constant], results: Sequence[Constant]) -> str:
        """The result for the key that equals `value`, or NULL."""
        branches = (
            f"WHEN {self.literal(key)} THEN {self.literal(result)}"
            for key, result in zip(keys, results, strict=True)
        )
        return f"CASE {value} {' '.join(branches)} END" if keys else "NULL"

    def match_once(self, value: str, keys: Sequence[Constant], results: Sequence[Constant]) -> str:
        """As `match`, for a value that is costly to compute."""
        return self.match(value, keys, results)

    def pick(self, index: str, results: Sequence[Constant]) -> str:
        """The result at `index`, from 0. A NULL index gives NULL."""
        return self.match_once(index, range(len(results)), results)

    @abstractmethod
    def choose(self, index: str, expressions: Sequence[str]) -> str:
        """The expression at `index`, from 0, with the index computed once."""

    @abstractmethod
    def as_text(self, value: str) -> str:
        """Text that compares by its bytes, whatever the column's collation."""

    @abstractmethod
    def as_days(self, value: str) -> str:
        """Microseconds since 1970 in UTC, as a double, divided by the microseconds of a day."""

    @abstractmethod
    def fold(self, text: str, spaces: str) -> str:
        """Strip the characters in `spaces` from both ends, and lower ASCII letters only."""

    @abstractmethod
    def let(self, values: Sequence[str], body: Callable[[Sequence[str]], str]) -> str:
        """`body`, given names for the values, which are computed once each."""

    @abstractmethod
    def least_form(
        self, point: Sequence[str], slopes: Sequence[Sequence[int]], offsets: Sequence[int]
    ) -> str:
        """The least of `slopes[i] · point + offsets[i]`, as a BIGINT. All are whole numbers."""
