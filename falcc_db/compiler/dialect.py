"""How an engine spells the few things that scoring needs. Arguments and results are SQL text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import ClassVar, TypeAlias

import sqlglot
from sqlglot import exp

from falcc_db.schema.columns import Column, Kind
from falcc_exporters.arrays import Floats
from falcc_exporters.scorer import pairwise

Constant: TypeAlias = bool | int | float | str | None


class Dialect(ABC):
    name: ClassVar[str]
    """The engine's name in sqlglot."""
    type_names: ClassVar[Mapping[str, str]] = {}
    """The engine's names for types, where they differ from those that models and programs state."""
    fence: ClassVar[str] = ""
    """What ends a subquery whose columns must not be computed again wherever they are read."""
    never_overflows: ClassVar[bool] = False
    """Whether arithmetic and `least_form` take any double without an error, even NaN."""
    adds_integers: ClassVar[bool] = True
    """Whether whole numbers are added at least as fast as doubles."""
    nan_test: ClassVar[str | None] = None
    """How to test `{}` for NaN. It is None where NaN equals itself, and empty where none exists."""
    short_case: ClassVar[int] = 16
    """Up to this many keys, trying them in turn beats a look-up."""
    casts_any_text: ClassVar[bool] = False
    """Whether a cast makes up a value for a text that spells none, and gives no error or NULL."""
    kinds: ClassVar[Mapping[Kind, Sequence[str]]] = {}
    """The types that each kind of column accepts, as `type_name` gives them."""

    def type(self, name: str) -> str:
        return self.type_names.get(name, name)

    def columns(self, types: Mapping[str, str]) -> str:
        """The columns and their types, as CREATE TABLE lists them."""
        return ", ".join(f"{self.identifier(name)} {self.type(t)}" for name, t in types.items())

    def identifier(self, name: str) -> str:
        return _identifier(name, self.name)

    def bare(self, name: str) -> str:
        """The name that the engine looks for when this one is written without quotes."""
        return (
            sqlglot.Dialect.get_or_raise(self.name)
            .normalize_identifier(exp.to_identifier(name))
            .name
        )

    def field(self, row: str, name: str) -> str:
        """A column of the table or struct that the SQL `row` names."""
        return f"{row}.{self.identifier(name)}"

    def text(self, value: str) -> str:
        return _text(value, self.name)

    def double(self, value: float) -> str:
        """It goes through text, as a bare 0.1 is a decimal and an export may drop an exponent."""
        return self.as_double(f"'{float(value)!r}'")

    def beside_double(self, value: float) -> str:
        """A double that is compared with, added to or multiplied by SQL of the type double."""
        return self.double(value)

    def literal(self, value: Constant) -> str:
        if value is None or isinstance(value, bool):
            return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
        if isinstance(value, str):
            return self.text(value)
        return str(value) if isinstance(value, int) else self.double(value)

    def literals(self, values: Sequence[Constant]) -> str:
        return ", ".join(map(self.literal, values))

    def array(self, values: Sequence[Constant]) -> str:
        return f"[{self.literals(values)}]"

    def cast(self, value: str, sql_type: str) -> str:
        return f"CAST({value} AS {self.type(sql_type)})"

    def typed(self, text: str | None, sql_type: str, levels: Sequence[str] = ()) -> str:
        """The constant of that type which is written as `text`. An ENUM has the values `levels`."""
        return self.cast(self.literal(text), sql_type)

    def as_double(self, value: str) -> str:
        return self.cast(value, "DOUBLE")

    def as_number(self, value: str, column: Column) -> str:
        """The nearest double to a value of the column, which may be a long decimal or a boolean."""
        return self.as_double(value)

    def opaque(self, number: str) -> str:
        """The same double, in a form that the planner knows may be NaN."""
        return number

    def scaled(self, value: str, origin: float, weight: float) -> str:
        """`(value - origin) * weight`, rounded at each step as IEEE 754 has it."""
        moved = f"({value} - {self.beside_double(origin)})" if origin else value
        return f"{moved} * {self.beside_double(weight)}"

    def product(self, number: str, factor: str) -> str:
        """`number * factor` for a positive factor. A product too small for a double is 0."""
        return f"{number} * {factor}"

    def nan_as_null(self, number: str) -> str:
        if self.nan_test is None:
            return f"NULLIF({number}, {self.as_double(self.text('NaN'))})"
        return (
            f"CASE WHEN NOT {self.nan_test.format(number)} THEN {number} END"
            if self.nan_test
            else number
        )

    def is_nan_or_null(self, number: str) -> str:
        if self.nan_test is None:
            return f"COALESCE({number} = {self.as_double(self.text('NaN'))}, TRUE)"
        return f"({self.nan_as_null(number)} IS NULL)"

    def differs(self, first: str, second: str) -> str:
        """Whether two values differ, where NULL equals NULL and differs from all else."""
        return f"{first} IS DISTINCT FROM {second}"

    def floor(self, number: str) -> str:
        """Round down a number that is never NULL."""
        return f"FLOOR({number})"

    def clip(self, number: str, low: float, high: float) -> str:
        return f"LEAST(GREATEST({number}, {self.literal(low)}), {self.literal(high)})"

    def least(self, numbers: Sequence[str]) -> str:
        """The least of two or more numbers, none of which is NULL."""
        return f"LEAST({', '.join(numbers)})"

    def greatest(self, numbers: Sequence[str]) -> str:
        """The greatest of those that are not NULL. All are whole numbers, and none is negative."""
        if len(numbers) < 2:
            return numbers[0] if numbers else self.cast("NULL", "BIGINT")
        return f"GREATEST({', '.join(numbers)})"

    def remainder(self, number: str, divisor: int) -> str:
        return f"({number} % {divisor})"

    def concat(self, texts: Sequence[str]) -> str:
        return pairwise(texts, lambda left, right: f"({left} || {right})")

    def among(self, value: str, values: Sequence[Constant]) -> str:
        return f"{value} IN ({self.literals(values)})" if values else "FALSE"

    def all_between(self, bounds: Mapping[str, tuple[float, float]]) -> str:
        """Whether each double is within its bounds, and so is not NaN. This may be NULL for no."""
        tests = [
            f"{number} BETWEEN {self.beside_double(low)} AND {self.beside_double(high)}"
            for number, (low, high) in bounds.items()
        ]
        return pairwise(tests, "({} AND {})".format)

    def match(self, value: str, keys: Sequence[Constant], results: Sequence[Constant]) -> str:
        """The result for the key that equals `value`, or NULL."""
        if len(keys) > self.short_case:
            return self.look_up(value, keys, results)
        return Dialect.look_up(self, value, keys, results)

    def look_up(self, value: str, keys: Sequence[Constant], results: Sequence[Constant]) -> str:
        """As `match`, for many keys or for a value that is costly to compute."""
        branches = (
            f"WHEN {self.literal(key)} THEN {self.literal(result)}"
            for key, result in zip(keys, results, strict=True)
        )
        return "NULL" if are_null(results) else f"CASE {value} {' '.join(branches)} END"

    def pick(self, index: str, results: Sequence[Constant]) -> str:
        """The result at `index`, from 0. A NULL index gives NULL."""
        return self.look_up(index, range(len(results)), results)

    def case(self, index: str, expressions: Sequence[str]) -> str:
        """The expression at `index`, from 0. The other expressions are not computed."""
        branches = (f"WHEN {number} THEN {sql}" for number, sql in enumerate(expressions))
        return f"CASE {index} {' '.join(branches)} END"

    def let(self, values: Sequence[str], body: Callable[[Sequence[str]], str]) -> str:
        """`body` of the values. It only matters where values are written out in place."""
        return body(values)

    def apart(self, value: str) -> str:
        """The same value, written so that the engine compiles the SELECT that has it on its own."""
        return value

    def least_form(
        self, point: Sequence[str], slopes: Sequence[Sequence[int]], offsets: Sequence[int]
    ) -> str:
        """The least of `slopes[i] · point + offsets[i]`, as a BIGINT. All are whole numbers."""

        def form(row: Sequence[int], offset: int) -> str:
            products = [f"{x} * {self.double(s)}" for x, s in zip(point, row, strict=True) if s]
            return add_up([*products, self.double(offset)])

        return self.cast(self.least(list(map(form, slopes, offsets))), "BIGINT")

    def beyond(
        self, score: str, group: str, lows: list[float], highs: list[float], labels: Sequence[str]
    ) -> str:
        """The first label up to the group's low, the second above its high, and NULL between."""

        def outside(given: Sequence[str]) -> str:
            (score, group), (below, above) = given, labels
            # Most scores are beyond the ends of all groups, and need no look-up.
            widest = self.beside_double(min(lows)), self.beside_double(max(highs))
            branches = (
                f"WHEN {score} <= {low} THEN {below} WHEN {score} > {high} THEN {above}"
                for low, high in (widest, (self.pick(group, lows), self.pick(group, highs)))
            )
            return f"CASE {' '.join(branches)} END"

        return self.let([score, group], outside)

    def interpolate(
        self, score: str, member: str, knots: Floats, slopes: Floats, levels: Sequence[float]
    ) -> str:
        """The score on the member's map, which joins the `levels` at its `knots` by `slopes`."""

        def search(first: int, last: int) -> str:
            if first < last:
                middle = (first + last) // 2
                end = self.pick(member, knots[:, middle + 1].tolist())
                below, above = search(first, middle), search(middle + 1, last)
                return f"CASE WHEN {score} <= {end} THEN {below} ELSE {above} END"
            start, slope = (self.pick(member, each[:, first].tolist()) for each in (knots, slopes))
            low, high = float(levels[first]), float(levels[first + 1])
            line = f"{self.beside_double(low)} + {self.product(f'({score} - {start})', slope)}"
            # Only in the first piece can a score lie below the start.
            return self.least([line, self.double(high)]) if first else self.clip(line, low, high)

        return search(0, len(levels) - 2)

    @abstractmethod
    def union_over(self, count: int, body: Callable[[str], str]) -> str:
        """The bitwise OR of `body(i)` for `i` from 0 to `count - 1`. Each is 0 or one bit."""

    def has_kind(self, value: str, kind: Kind) -> str:
        """Whether the value's type suits a column of that kind."""
        return self.among(self.type_name(value), self.kinds[kind])

    def type_name(self, value: str) -> str:
        return f"typeof({value})"

    @abstractmethod
    def refuse(self, message: str) -> str:
        """An expression that raises an error with this text, in place of giving a condition."""

    @abstractmethod
    def as_text(self, value: str) -> str:
        """Text that compares by its bytes, whatever the column's collation."""

    @abstractmethod
    def as_days(self, value: str) -> str:
        """Microseconds since 1970 in UTC, as a double, divided by the microseconds of a day."""

    @abstractmethod
    def fold(self, text: str, spaces: str) -> str:
        """Strip the characters in `spaces` from both ends, and lower ASCII letters only."""


# A model repeats its names and categories thousands of times, and sqlglot is slow to start.
@lru_cache(maxsize=4096)
def _identifier(name: str, engine: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(engine)


@lru_cache(maxsize=4096)
def _text(value: str, engine: str) -> str:
    return exp.Literal.string(value).sql(engine)


def are_null(results: Sequence[Constant]) -> bool:
    """Only a bare NULL can stand for any type. A CASE or an array of NULLs has one of its own."""
    return all(result is None for result in results)


def type_of(values: Sequence[Constant]) -> str:
    """The stated name of the narrowest type that holds all the values."""
    if any(isinstance(value, str) for value in values):
        return "VARCHAR"
    if any(isinstance(value, float) for value in values):
        return "DOUBLE"
    is_small = all(abs(value) < 2**31 for value in values if isinstance(value, int))
    return "INTEGER" if is_small else "BIGINT"


def add_up(addends: Sequence[str]) -> str:
    """A sum in the same order as `Scorer.score` adds its terms."""
    return pairwise(addends, lambda left, right: f"({left} + {right})")
