"""The plain query for Trino."""

import math
import string
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from falcc_db.compiler.dialect import Constant
from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.program import Program, listed
from falcc_db.engines.query import ConstantRows, QueryDialect, QueryWriter, as_json, unscored
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, Kind
from falcc_exporters.scorer import pairwise

LONGEST_ARRAY = 250
"""ARRAY[...] takes at most 254 elements."""
MOST_PRODUCTS, MOST_OPERATIONS, MOST_COLUMNS = 500, 950, 240
"""Trino compiles an expression into one Java method, of at most 64 KB and 255 arguments."""
_NUMBERS = "tinyint|smallint|integer|bigint|real|double|decimal|boolean"
TYPES = {
    "number": _NUMBERS,
    "boolean": _NUMBERS,
    "date": "date|timestamp",
    "text": "varchar|char|uuid",
}
"""The types that each kind of column accepts, by their first words."""


class TrinoDialect(QueryDialect):
    name, nan_test = "trino", "is_nan({})"
    type_names: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["UBIGINT", "HUGEINT"], "DECIMAL(38,0)"),
        **{"UTINYINT": "SMALLINT", "USMALLINT": "INTEGER", "UINTEGER": "BIGINT"},
        **{"ENUM": "VARCHAR", "FLOAT": "REAL", "TIMESTAMP": "TIMESTAMP(6)"},
        "TIMESTAMP WITH TIME ZONE": "TIMESTAMP(6) WITH TIME ZONE",
    }

    def double(self, value: float) -> str:
        if math.isfinite(value):
            return f"({value:.16e})"
        return "nan()" if math.isnan(value) else f"({'-' * (value < 0)}infinity())"

    def as_number(self, value: str, column: Column) -> str:
        """A cast misses the nearest double of a decimal with over 15 digits, but text finds it."""
        is_long = rf"regexp_like({self.type_name(value)}, '^decimal\((1[6-9]|[23]\d)')"
        return f"IF({is_long}, {self.as_double(self.as_text(value))}, {self.as_double(value)})"

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS VARCHAR)"

    def as_days(self, value: str) -> str:
        """date_diff knows no microseconds, so they are read from the end of the text."""
        zoned = f"at_timezone({self.cast(value, 'TIMESTAMP WITH TIME ZONE')}, 'UTC')"
        in_utc = (
            f"IF({self.type_name(value)} LIKE '%zone', {self.cast(zoned, 'TIMESTAMP')}, "
            f"{self.cast(value, 'TIMESTAMP')})"
        )
        seconds = f"date_diff('second', TIMESTAMP '1970-01-01', date_trunc('second', {in_utc}))"
        fraction = self.cast(f"substr({self.as_text(in_utc)}, -6)", "BIGINT")
        return f"({self.as_double(f'{seconds} * 1000000 + {fraction}')} / 86400e6)"

    def fold(self, text: str, spaces: str) -> str:
        upper, lower = string.ascii_uppercase, string.ascii_lowercase
        codes = "".join(f"\\{ord(space):04x}" for space in spaces)
        return f"trim(translate({text}, '{upper}', '{lower}'), U&'{codes}')"

    def among(self, value: str, values: Sequence[Constant]) -> str:
        """An IN takes several times the code, and far longer to plan."""
        return f"contains({self.array(values)}, {value})" if values else "FALSE"

    def look_up(self, value: str, keys: Sequence[Constant], results: Sequence[Constant]) -> str:
        if len(keys) <= self.short_case:
            return super().look_up(value, keys, results)
        return f"element_at(MAP({self.array(keys)}, {self.array(results)}), {value})"

    def pick(self, index: str, results: Sequence[Constant]) -> str:
        return f"element_at({self.array(results)}, {index} + 1)"

    def array(self, values: Sequence[Constant]) -> str:
        return _array([self.literal(value) for value in values])

    def least_form(
        self, point: Sequence[str], slopes: Sequence[Sequence[int]], offsets: Sequence[int]
    ) -> str:
        """A loop is slower than the products written out, but its code does not grow."""
        if len(point) * len(slopes) <= MOST_PRODUCTS:
            return super().least_form(point, slopes, offsets)
        forms = _array([self.array([*row, n]) for row, n in zip(slopes, offsets, strict=True)])
        whole = f"CAST({_array([*point, '1'])} AS ARRAY(BIGINT))"
        products = "zip_with(form, point, (slope, x) -> slope * x)"
        total = f"reduce({products}, BIGINT '0', (a, b) -> a + b, a -> a)"
        least = f"array_min(transform({forms}, form -> {total}))"
        return f"transform(ARRAY[{whole}], point -> {least})[1]"

    def union_over(self, count: int, body: Callable[[str], str]) -> str:
        step = f"(falcc__union, falcc__each) -> bitwise_or(falcc__union, {body('falcc__each')})"
        return f"reduce(sequence(0, {count - 1}), BIGINT '0', {step}, falcc__union -> falcc__union)"

    def has_kind(self, value: str, kind: Kind) -> str:
        return f"regexp_like({self.type_name(value)}, '^({TYPES[kind]})')"

    def type_name(self, value: str) -> str:
        """Trino works out the type of a constant once, but that of a column for every row."""
        return f"typeof(IF(FALSE, {value}))"

    def refuse(self, message: str) -> str:
        return f"fail({message})"


def _array(elements: Sequence[str]) -> str:
    starts = range(0, len(elements), LONGEST_ARRAY)
    parts = [f"ARRAY[{', '.join(elements[n : n + LONGEST_ARRAY])}]" for n in starts]
    return pairwise(parts, "({} || {})".format)


class TrinoWriter(QueryWriter):
    dialect = TrinoDialect()
    engine = "Trino"
    most_bytes = 1_000_000

    def select(self, program: Program, model: Model, source: str) -> str:
        """There is no `* EXCEPT`, so each step is a LATERAL subquery beside the source."""
        largest = max(value.size.operations for value in program.values.values())
        self.require_at_most(largest, MOST_OPERATIONS, "reads and calls in one expression")
        self.require_at_most(len(model.columns), MOST_COLUMNS, "columns in a model")
        steps = "".join(f"CROSS JOIN LATERAL (SELECT {listed(step)})\n" for step in program.steps)
        return (
            f"SELECT {ROW}.*,\n    {listed(program.results)}\nFROM {unscored(source)} AS {ROW}\n"
            f"{steps}WHERE {self.accepted(program, model)}"
        )

    def rows(self, types: Mapping[str, str], rows: ConstantRows) -> str:
        """Trino would copy the whole query into each row of a VALUES, in minutes of planning."""
        typed = f"ARRAY(ROW({self.dialect.columns(types)}))"
        return f"UNNEST(CAST(json_parse({self.dialect.text(as_json(rows))}) AS {typed}))"


WRITER = TrinoWriter()
