"""The plain query for BigQuery, in GoogleSQL."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from falcc_db.compiler.dialect import Constant, are_null
from falcc_db.compiler.program import Program, listed, nest
from falcc_db.engines.query import ConstantRows, QueryDialect, QueryWriter, unscored
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, Kind

CELLS_PER_ARRAY = 10_000
_NUMBERS = ("INT64", "FLOAT64", "NUMERIC", "BIGNUMERIC")


class BigQueryDialect(QueryDialect):
    name = "bigquery"
    nan_test = "IS_NAN({})"
    kinds: ClassVar[Mapping[Kind, Sequence[str]]] = {
        "number": _NUMBERS,
        "boolean": (*_NUMBERS, "BOOL"),
        "date": ("DATE", "DATETIME", "TIMESTAMP"),
        "text": ("STRING",),
    }
    type_names: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT"], "INT64"),
        **dict.fromkeys(["UTINYINT", "USMALLINT", "UINTEGER"], "INT64"),
        **dict.fromkeys(["UBIGINT", "HUGEINT"], "BIGNUMERIC"),
        **dict.fromkeys(["VARCHAR", "ENUM", "UUID"], "STRING"),
        **{"FLOAT": "FLOAT64", "DOUBLE": "FLOAT64", "BOOLEAN": "BOOL"},
        **{"TIMESTAMP": "DATETIME", "TIMESTAMP WITH TIME ZONE": "TIMESTAMP"},
    }

    def type(self, name: str) -> str:
        """A cast takes no precision here. NUMERIC has 29 digits before the point and 9 after it."""
        if decimal := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", name):
            digits, scale = map(int, decimal.groups())
            return "NUMERIC" if digits - scale <= 29 and scale <= 9 else "BIGNUMERIC"
        return super().type(name)

    def identifier(self, name: str) -> str:
        return f"`{self.text(name)[1:-1]}`"

    def bare(self, name: str) -> str:
        """The names of data sets and tables keep their case."""
        return name

    def text(self, value: str) -> str:
        escaped = (f"\\x{ord(c):02x}" if c < " " or c in "'`\"\\" else c for c in value)
        return f"'{''.join(escaped)}'"

    def double(self, value: float) -> str:
        return f"({float(value)!r})" if math.isfinite(value) else super().double(value)

    def as_number(self, value: str, column: Column) -> str:
        """A BOOL has no cast to FLOAT64, and a cast to INT64 would round a fraction."""
        if column.kind != "boolean":
            return self.as_double(value)
        number = f"SAFE_CAST(CAST({value} AS STRING) AS FLOAT64)"
        return f"IF(TYPEOF({value}) = 'BOOL', SAFE_CAST({value} AS INT64), {number})"

    def as_text(self, value: str) -> str:
        """Bytes have no collation, so the text comes back without one."""
        return f"CAST(CAST(CAST({value} AS STRING) AS BYTES) AS STRING)"

    def as_days(self, value: str) -> str:
        """A cast between the two kinds of time would bring in the session's time zone."""
        in_utc = f"TIMESTAMP(CAST({value} AS DATETIME), 'UTC')"
        instant = f"IF(TYPEOF({value}) = 'TIMESTAMP', CAST({value} AS TIMESTAMP), {in_utc})"
        return f"({self.as_double(f'UNIX_MICROS({instant})')} / 86400e6)"

    def remainder(self, number: str, divisor: int) -> str:
        return f"MOD({number}, {divisor})"

    def pick(self, index: str, results: Sequence[Constant]) -> str:
        return "NULL" if are_null(results) else f"[{self.literals(results)}][SAFE_OFFSET({index})]"

    def union_over(self, count: int, body: Callable[[str], str]) -> str:
        numbers = f"UNNEST(GENERATE_ARRAY(0, {count - 1})) AS falcc__each"
        return f"(SELECT BIT_OR({body('falcc__each')}) FROM {numbers})"

    def refuse(self, message: str) -> str:
        return f"ERROR({message})"


class BigQueryWriter(QueryWriter):
    dialect = BigQueryDialect()
    engine = "BigQuery"
    most_bytes = 1_000_000

    def select(self, program: Program, model: Model, source: str) -> str:
        steps = program.steps
        accepted = self.accepted(program, model)
        rows = nest(steps, unscored(source), self.dialect, kept="*", where=accepted)
        hidden = ", ".join(name for step in steps for name in step)
        return f"SELECT * EXCEPT ({hidden}),\n    {listed(program.results)}\nFROM ({rows})"

    def rows(self, types: Mapping[str, str], rows: ConstantRows) -> str:
        """The rows are spread over several arrays, since the reference engine allows 1 MB each."""
        array, step = f"ARRAY<STRUCT<{self.dialect.columns(types)}>>", CELLS_PER_ARRAY // len(types)
        parts = (self.tuples(rows[start : start + step]) for start in range(0, len(rows), step))
        selects = (f"SELECT * FROM UNNEST({array}[\n{part}\n])" for part in parts)
        return f"({' UNION ALL '.join(selects)})"


WRITER = BigQueryWriter()
