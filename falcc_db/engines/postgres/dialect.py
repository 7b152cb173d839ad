"""How PostgreSQL, from version 14 on, spells what a program needs."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from falcc_db.compiler.dialect import Constant, are_null, type_of
from falcc_db.compiler.grids import GridDialect
from falcc_db.schema.columns import Column, Kind
from falcc_exporters.limits import last_passing

_NUMBER_TYPES = ("int2", "int4", "int8", "float4", "float8", "numeric")
_NOT_BUILT_IN = ("citext", "anyenum")
TYPES = {
    "number": _NUMBER_TYPES,
    "boolean": ("bool", *_NUMBER_TYPES),
    "date": ("date", "timestamp", "timestamptz"),
    "text": ("text", "varchar", "bpchar", "name", "uuid", *_NOT_BUILT_IN),
}
"""The types that each kind of column accepts, itself or under a domain."""


class PostgresDialect(GridDialect):
    """A type that is no keyword is named with its schema, since a temporary table could hide it."""

    name = "postgres"
    double_type = "FLOAT"
    text_type = "pg_catalog.text"
    fence = " OFFSET 0"
    type_names: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["TINYINT", "UTINYINT"], "SMALLINT"),
        **dict.fromkeys(["UBIGINT", "HUGEINT"], "NUMERIC"),
        **dict.fromkeys(["VARCHAR", "ENUM"], text_type),
        "USMALLINT": "INTEGER",
        "UINTEGER": "BIGINT",
        "FLOAT": "REAL",
        "DOUBLE": "DOUBLE PRECISION",
        "DOUBLE[]": "DOUBLE PRECISION[]",
        "DATE": "pg_catalog.date",
        "UUID": "pg_catalog.uuid",
        "VARCHAR[]": f"{text_type}[]",
    }

    def text(self, value: str) -> str:
        """The same text whatever standard_conforming_strings is, with no raw control character."""
        quoted = value.replace("'", "''")
        if value.isprintable() and "\\" not in value:
            return f"'{quoted}'"
        escaped = (c if c.isprintable() and c != "\\" else f"\\U{ord(c):08x}" for c in quoted)
        return f"E'{''.join(escaped)}'"

    def as_double(self, value: str) -> str:
        return f"{value}::{self.double_type}"

    def as_number(self, value: str, column: Column) -> str:
        if column.kind != "boolean":
            return self.as_double(value)
        # No cast leads from a boolean to a double, and one through integer would round a number.
        text = self.as_text(value)
        return f"CASE {text} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {self.as_double(text)} END"

    def as_text(self, value: str) -> str:
        return f'({value}::{self.text_type} COLLATE pg_catalog."C")'

    def as_days(self, value: str) -> str:
        microseconds = self.as_double(f"(EXTRACT(EPOCH FROM {value}) * 1000000)")
        return f"({microseconds} / {self.double(86_400e6)})"

    def fold(self, text: str, spaces: str) -> str:
        return f'btrim(lower({text} COLLATE pg_catalog."C"), {self.text(spaces)})'

    def scaled(self, value: str, origin: float, weight: float) -> str:
        """PostgreSQL raises an error where a product of two nonzero numbers rounds to zero."""
        product = super().scaled(value, origin, weight)
        least_distance = max(math.ulp(origin) / 2, math.ulp(0))
        if weight == 0 or least_distance * weight != 0:
            return product
        vanishing = last_passing(lambda x: x * abs(weight) <= 0, math.ulp(0) / abs(weight)) or 0.0
        distance = f"{value} - {self.double(origin)}" if origin else value
        return f"CASE WHEN abs({distance}) <= {self.double(vanishing)} THEN 0 ELSE {product} END"

    def product(self, number: str, factor: str) -> str:
        """The product is first tried on a scale at which it cannot round to zero."""
        enlarged = f"LEAST(abs({number}), 1) * {self.double(2.0**400)} * {factor}"
        return (
            f"CASE WHEN {enlarged} <= {self.double(2.0**-675)} THEN 0 ELSE {number} * {factor} END"
        )

    def look_up(self, value: str, keys: Sequence[Constant], results: Sequence[Constant]) -> str:
        if len(keys) <= self.short_case or not all(isinstance(key, str) for key in keys):
            return super().look_up(value, keys, results)
        positions = json.dumps({key: n for n, key in enumerate(keys)}, ensure_ascii=False)
        return self.pick(
            f"({self.text(positions)}::pg_catalog.jsonb ->> {value})::INTEGER", results
        )

    def pick(self, index: str, results: Sequence[Constant]) -> str:
        return "NULL" if are_null(results) else self.cell(results, [len(results)], [index])

    def cell(
        self, cells: Sequence[Constant], shape: Sequence[int], positions: Sequence[str]
    ) -> str:
        return f"({self.array(cells, first=0, shape=shape)})[{']['.join(positions)}]"

    def bucket(self, number: str, limits: Sequence[float]) -> str:
        return f"width_bucket({number}, {self._lower_bounds(limits)})"

    def beyond(
        self, score: str, group: str, lows: list[float], highs: list[float], labels: Sequence[str]
    ) -> str:
        band = self.case(group, [*map(self._lower_bounds, zip(lows, highs, strict=True))])
        found = f"width_bucket({self.as_double(f'({score})')}, {band})"
        return f"CASE {found} WHEN 0 THEN {labels[0]} WHEN 2 THEN {labels[1]} END"

    def _lower_bounds(self, limits: Sequence[float]) -> str:
        """Our ranges include their upper ends, and those of width_bucket their lower ones."""
        return self.array([math.nextafter(limit, math.inf) for limit in limits])

    def array(self, values: Sequence[Constant], first: int = 1, shape: Sequence[int] = ()) -> str:
        """One literal, which is parsed once however long it is. `shape` gives its dimensions."""

        def element(value: Constant) -> str:
            if not isinstance(value, str):
                return "NULL" if value is None else str(value)
            return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'

        shape, parts = shape or [len(values)], list(map(element, values))
        for size in reversed(shape[1:]):
            parts = [f"{{{','.join(parts[n : n + size])}}}" for n in range(0, len(parts), size)]
        bounds = "".join(f"[{first}:{first + size - 1}]" for size in shape) + "="
        elements = self.text(f"{bounds * (first != 1)}{{{','.join(parts)}}}")
        return f"{elements}::{self.type(type_of(values))}[]" if values else "'{}'"

    def union_over(self, count: int, body: Callable[[str], str]) -> str:
        numbers = f"generate_series(0, {count - 1}) AS falcc__each"
        return f"(SELECT bit_or({body('falcc__each')}) FROM {numbers})"

    def has_kind(self, value: str, kind: Kind) -> str:
        """Only an enum or an extension's type costs a look into the catalog."""
        given = self.type_name(null_like(value))
        usual = ",".join(f"pg_catalog.{name}" for name in TYPES[kind] if name not in _NOT_BUILT_IN)
        names = "CASE typtype WHEN 'e' THEN 'anyenum' ELSE typname END"
        others = f"SELECT oid FROM pg_catalog.pg_type WHERE {self.among(names, _NOT_BUILT_IN)}"
        is_usual = f"{given} = ANY ('{{{usual}}}'::pg_catalog.regtype[])"
        return f"({is_usual} OR {given} IN ({others}))" if kind == "text" else f"({is_usual})"

    def type_name(self, value: str) -> str:
        return f"pg_typeof({value})"

    def refuse(self, message: str) -> str:
        # Plain SQL cannot raise an error, but a failed cast quotes its text.
        return self.cast(message, "BOOLEAN")


DIALECT = PostgresDialect()


def null_like(value: str) -> str:
    """A constant of the value's type, so that a check of that type runs in planning alone."""
    return f"CASE WHEN FALSE THEN {value} END"
