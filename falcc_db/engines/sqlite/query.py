"""The plain query for SQLite, from version 3.38 on, with its mathematical functions."""

import math
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import ClassVar

from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.program import Program, listed
from falcc_db.engines.query import IS_UNSCORED, RESERVED, ConstantRows, QueryDialect, QueryWriter
from falcc_db.errors import LimitError
from falcc_db.model.model import Model
from falcc_db.schema.columns import Kind


class SQLiteDialect(QueryDialect):
    """A boolean is 0 or 1, a date is ISO text, and NaN is stored as NULL."""

    name, nan_test = "sqlite", ""
    casts_any_text = True
    least_name, greatest_name = "min", "max"
    type_names: ClassVar[Mapping[str, str]] = {"TIMESTAMP": "TEXT"}

    def double(self, value: float) -> str:
        """SQLite does not read every decimal as the nearest double, so this is in binary."""
        if not math.isfinite(value):
            return "NULL" if math.isnan(value) else f"{'-' * (value < 0)}9e999"
        if float(value).is_integer() and abs(value) < 2**53:
            return f"{int(value)}.0"
        exponent = max(math.frexp(value)[1] - 53, -1074)
        return f"({int(math.ldexp(value, -exponent))} * pow(2, {exponent}))"

    def typed(self, text: str | None, sql_type: str, levels: Sequence[str] = ()) -> str:
        if text is not None and sql_type == "BOOLEAN":
            return str(int(text.lower() in ("true", "1")))
        if text is not None and sql_type.startswith(("FLOAT", "DOUBLE", "DECIMAL")):
            return self.double(float(text))
        return text if text and "INT" in sql_type else self.literal(text)

    def as_text(self, value: str) -> str:
        return f"(CAST({value} AS TEXT) COLLATE BINARY)"

    def as_days(self, value: str) -> str:
        """SQLite's own functions round to milliseconds, so the fraction is read apart."""
        whole = f"unixepoch(substr({value}, 1, 19) || ltrim(substr({value}, 20), '.0123456789'))"
        digits = f"round({self.as_double(f'substr({value}, 20, 7)')} * 1000000)"
        fraction = f"CAST(iif(substr({value}, 20, 1) = '.', {digits}, 0) AS INTEGER)"
        return f"(({whole} * 1000000 + {fraction}) / 86400000000.0)"

    def fold(self, text: str, spaces: str) -> str:
        return f"trim(lower({text}), char({', '.join(str(ord(space)) for space in spaces)}))"

    def differs(self, first: str, second: str) -> str:
        return f"{first} IS NOT {second}"

    def union_over(self, count: int, body: Callable[[str], str]) -> str:
        numbers = f"json_each('{[*range(count)]}') AS falcc__each"
        return f"(SELECT sum(DISTINCT {body('falcc__each.value')}) FROM {numbers})"

    def has_kind(self, value: str, kind: Kind) -> str:
        """Any cell may have any type here, and a cast would read text as 0."""
        if kind == "date":
            is_iso = f"date(substr({value}, 1, 10), '+0 days') IS substr({value}, 1, 10)"
            return f"({is_iso} AND unixepoch({value}) IS NOT NULL)"
        return self.among(f"typeof({value})", ["text"] if kind == "text" else ["integer", "real"])

    def refuse(self, message: str) -> str:
        # Only a trigger can raise an error, but a bad JSON path is quoted in one.
        return f"json_extract('{{}}', {message})"


class SQLiteWriter(QueryWriter):
    dialect = SQLiteDialect()
    engine = "SQLite"

    def select(self, program: Program, model: Model, source: str) -> str:
        """SQLite has no LATERAL and no `* EXCEPT`. So a subquery runs the steps for each row, and
        hands back what the results read as one JSON array."""
        packed: list[str] = []

        def passed(sql: str) -> str:
            packed.append(sql)
            return f"(falcc__packed.value ->> {len(packed) - 1})"

        unpacked = {}
        for value in program.needed:
            name = value.name
            if value.type == "DOUBLE":
                # JSON would round a double, so it travels as a whole number and a power of two.
                power = f"max(ifnull(floor(log2(abs({name}))), 0) - 60, -1074)"
                whole = f"CAST({name} / pow(2, {power}) AS INTEGER)"
                unpacked[value] = f"({passed(whole)} * pow(2, {passed(power)}))"
            else:
                unpacked[value] = passed(name)
        first, *later = program.steps
        accepted = self.accepted(program, model, "1")
        steps = [f"falcc__step_0 AS (SELECT {listed(first)} WHERE {accepted})"]
        # An OFFSET keeps SQLite from writing a step out again wherever the next one reads it.
        steps += [
            f"falcc__step_{n + 1} AS (SELECT *, {listed(step)}\n"
            f"FROM falcc__step_{n} LIMIT 1 OFFSET 0)"
            for n, step in enumerate(later)
        ]
        outputs = listed({each.name: each.write(unpacked.__getitem__) for each in program.outputs})
        joined = (
            f"AS {ROW}\nCROSS JOIN json_each((WITH\n" + ",\n".join(steps) + "\nSELECT json_array("
            f"json_array({', '.join(packed)})) FROM falcc__step_{len(later)})) AS falcc__packed"
        )
        joined += f"\nCROSS JOIN {RESERVED}\nWHERE {IS_UNSCORED}"
        start = f"SELECT {ROW}.*,\n    {outputs}\nFROM"
        nulls = ["NULL", *(f"NULL AS {self.dialect.identifier(c.name)}" for c in model.columns)]
        _require_fits(f"SELECT * FROM ({start} (SELECT {', '.join(nulls)}) {joined})")
        return f"{start} {source} {joined}"

    def rows(self, types: Mapping[str, str], rows: ConstantRows) -> str:
        renaming = listed({name: f"column{n}" for n, name in enumerate(types, start=1)})
        return f"(SELECT {renaming} FROM (VALUES\n{self.tuples(rows)}\n))"


def _require_fits(query: str) -> None:
    """SQLite's limits depend on its version, so the one that comes with Python is asked."""
    with closing(sqlite3.connect(":memory:")) as conn:
        try:
            conn.execute(f"EXPLAIN {query}")
        except (sqlite3.Error, MemoryError) as error:
            raise LimitError(
                f"SQLite {sqlite3.sqlite_version} cannot take this model: {error}. Use shallower "
                "trees or fewer columns, or a newer SQLite."
            ) from error


WRITER = SQLiteWriter()
