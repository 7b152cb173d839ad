"""How Spark spells what a program needs."""

import json
import math
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from falcc_db.compiler.dialect import Constant, Dialect, are_null, type_of
from falcc_db.schema.columns import Kind

_NUMBER_TYPES = ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "boolean")
TYPES = {
    "boolean": _NUMBER_TYPES,
    "number": _NUMBER_TYPES,
    "date": ("date", "timestamp", "timestamp_ntz"),
    "text": ("string", "char", "varchar", "uuid"),
}
"""The types that each kind of column accepts, by their first words."""


class SparkDialect(Dialect):
    name = "spark"
    type_names: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["UBIGINT", "HUGEINT"], "DECIMAL(38,0)"),
        **dict.fromkeys(["VARCHAR", "ENUM", "UUID"], "STRING"),
        "UTINYINT": "SMALLINT",
        "USMALLINT": "INTEGER",
        "UINTEGER": "BIGINT",
        "TIMESTAMP": "TIMESTAMP_NTZ",
        "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_LTZ",
        "VARCHAR[]": "ARRAY<STRING>",
        "INTEGER[]": "ARRAY<INTEGER>",
        "DOUBLE[]": "ARRAY<DOUBLE>",
    }

    def identifier(self, name: str) -> str:
        return self._path("", name)

    def path(self, name: str) -> str:
        """Quote each part of a name such as catalog.schema, where a part may have backticks."""
        parts = re.findall(r"`((?:[^`]|``)+)`|([^.`]+)", name)
        return ".".join(
            self.identifier(quoted.replace("``", "`") or bare) for quoted, bare in parts
        )

    def field(self, row: str, name: str) -> str:
        return self._path(f"{row}.", name)

    def _path(self, prefix: str, name: str) -> str:
        """Spark replaces ${x} even between backticks, where nothing can be escaped."""
        path = prefix + "`" + name.replace("`", "``") + "`"
        is_plain = name.isprintable() and not set(name) & set("$;'\"\\")
        return path if is_plain else f"IDENTIFIER({self.text(path)})"

    def text(self, value: str) -> str:
        """Only plain ASCII is left unescaped. A $ could start a variable, and spark-sql reads a
        script in the locale's encoding and splits it at semicolons without fully parsing it."""
        escaped = (c if " " <= c <= "~" and c not in "$;'\\" else _escaped(c) for c in value)
        return f"'{''.join(escaped)}'"

    def double(self, value: float) -> str:
        return f"{float(value)!r}D" if math.isfinite(value) else super().double(value)

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS STRING)"

    def as_days(self, value: str) -> str:
        return f"({self.as_double(self.as_microseconds(value))} / {self.double(86_400e6)})"

    def as_microseconds(self, value: str) -> str:
        """Casting between the two kinds of timestamp would bring in the session's time zone."""
        elapsed = f"CAST({value} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01'"
        return (
            f"CASE WHEN typeof({value}) = 'timestamp' THEN "
            f"unix_micros(CAST({value} AS TIMESTAMP_LTZ))"
            f" ELSE CAST(CAST({elapsed} AS DECIMAL(20,6)) * 1000000 AS BIGINT) END"
        )

    def fold(self, text: str, spaces: str) -> str:
        upper, lower = string.ascii_uppercase, string.ascii_lowercase
        return f"btrim(translate({text}, '{upper}', '{lower}'), {self.text(spaces)})"

    def floor(self, number: str) -> str:
        """Each use of Spark's own result would convert a BIGINT and test it for NULL."""
        return f"COALESCE({self.as_double(f'FLOOR({number})')}, 0D)"

    def apart(self, value: str) -> str:
        """Spark fuses nested SELECTs into one Java method, and past 8,000 bytes the JVM leaves a
        method uncompiled. It has no generated code for array_sort, and so makes many small ones."""
        return f"CASE WHEN size(array_sort(array(0))) = 1 THEN {value} END"

    def look_up(self, value: str, keys: Sequence[Constant], results: Sequence[Constant]) -> str:
        # CASE computes its value again for each branch.
        return self.pick(f"array_position({self.array(keys)}, {value})", [None, *results])

    def pick(self, index: str, results: Sequence[Constant]) -> str:
        # In ANSI mode, the code for array[index] can read a NULL index as -1.
        found = f"get({self.array(results)}, CAST({index} AS INTEGER))"
        return "NULL" if are_null(results) else found

    def array(self, values: Sequence[Constant]) -> str:
        if len(values) <= self.short_case:
            return f"array({self.literals(values)})"
        return self.from_json(values, f"ARRAY<{self.type(type_of(values))}>")

    def from_json(self, value: object, sql_type: str) -> str:
        """A constant as one node of the plan, however large it is."""
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return f"from_json({self.text(text)}, {self.text(sql_type)})"

    def union_over(self, count: int, body: Callable[[str], str]) -> str:
        step = f"(falcc__union, falcc__each) -> falcc__union | {body('falcc__each')}"
        return f"aggregate(sequence(0, {count - 1}), 0L, {step})"

    def has_kind(self, value: str, kind: Kind) -> str:
        return self.among(f"regexp_extract(typeof({value}), '^[a-z_]+', 0)", TYPES[kind])

    def refuse(self, message: str) -> str:
        return f"raise_error({message})"


DIALECT = SparkDialect()


def _escaped(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
