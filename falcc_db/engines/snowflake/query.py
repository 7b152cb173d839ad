"""The plain query for Snowflake. It follows Snowflake's documentation, and has not run there."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from falcc_db.compiler.program import Program, listed, nest
from falcc_db.engines.query import QueryDialect, QueryWriter, unscored
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, Kind

_NUMBERS = ("INTEGER", "DECIMAL", "DOUBLE")
_ZONED = ("TIMESTAMP_LTZ", "TIMESTAMP_TZ")


class SnowflakeDialect(QueryDialect):
    """NaN equals itself here, and a cast reads 'nan' and 'inf', as the defaults assume."""

    name = "snowflake"
    kinds: ClassVar[Mapping[Kind, Sequence[str]]] = {
        "number": _NUMBERS,
        "boolean": (*_NUMBERS, "BOOLEAN"),
        "date": ("DATE", "TIMESTAMP_NTZ", *_ZONED),
        "text": ("VARCHAR",),
    }
    type_names: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "HUGEINT"], "BIGINT"),
        **dict.fromkeys(["ENUM", "UUID"], "VARCHAR"),
        **{"TIMESTAMP": "TIMESTAMP_NTZ", "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_TZ"},
    }

    def column(self, name: str) -> str:
        """Snowflake stores a name in upper case unless it was quoted, which few tables do."""
        is_plain = re.fullmatch(r"[A-Za-z_][\w$]*", name, re.ASCII)
        return self.identifier(name.upper() if is_plain else name)

    def field(self, row: str, name: str) -> str:
        return f"{row}.{self.column(name)}"

    def text(self, value: str) -> str:
        """Snowflake's own clients would read &name and <% name %> as variables."""
        escaped = (f"\\x{ord(c):02x}" if c < " " or c in "'\\&<" else c for c in value)
        return f"'{''.join(escaped)}'"

    def as_number(self, value: str, column: Column) -> str:
        if column.kind == "boolean":
            # A boolean has no cast to a double, but a VARIANT that holds one has.
            return f"TO_DOUBLE(TO_VARIANT({value}))"
        # Only a decimal goes through text, since the text of a double is rounded.
        parsed, cast = self.as_double(self.cast(value, "VARCHAR")), self.as_double(value)
        is_decimal = f"{self.type_name(value)} = 'DECIMAL'"
        return f"IFF({is_decimal}, {parsed}, {cast})" if column.long_digits else cast

    def as_text(self, value: str) -> str:
        return f"COLLATE(CAST({value} AS VARCHAR), '')"

    def as_days(self, value: str) -> str:
        """A cast between the two kinds of time would bring in the session's time zone."""
        zoned, bare = (
            f"DATE_PART(EPOCH_MICROSECOND, CAST({value} AS {kind}))"
            for kind in ("TIMESTAMP_TZ", "TIMESTAMP_NTZ")
        )
        microseconds = f"IFF({self.among(self.type_name(value), _ZONED)}, {zoned}, {bare})"
        return f"({self.as_double(microseconds)} / {self.double(86_400e6)})"

    def bit_or(self, first: str, second: str) -> str:
        return f"BITOR({first}, {second})"

    def type_name(self, value: str) -> str:
        return f"TYPEOF(TO_VARIANT({value}))"

    def refuse(self, message: str) -> str:
        """A query cannot raise an error, so the writer fails to read the message as a boolean."""
        return message


class SnowflakeWriter(QueryWriter):
    dialect: ClassVar[SnowflakeDialect] = SnowflakeDialect()
    engine = "Snowflake"
    most_bytes = 1_000_000

    def select(self, program: Program, model: Model, source: str) -> str:
        steps = program.steps
        accepted = self.accepted(program, model, "'true'")
        source = unscored(source)
        rows = nest(steps, source, self.dialect, kept="*", where=f"TO_BOOLEAN({accepted})")
        hidden = ", ".join(name for step in steps for name in step)
        return f"SELECT * EXCLUDE ({hidden}),\n    {listed(program.results)}\nFROM ({rows})"

    def naming(self, columns: Mapping[str, str]) -> str:
        return listed({self.dialect.column(name): sql for name, sql in columns.items()})


WRITER = SnowflakeWriter()
