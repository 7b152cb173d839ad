"""The plain query for ClickHouse."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from falcc_db.compiler.dialect import Constant, Dialect, are_null, type_of
from falcc_db.compiler.inputs import Inputs, all_of
from falcc_db.compiler.outputs import OUTPUTS
from falcc_db.compiler.program import Program, listed, nest
from falcc_db.compiler.values import Value, in_steps
from falcc_db.engines.query import ConstantRows, QueryWriter, as_json
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, Kind

_NUMBERS = r"U?Int\d+|Float\d+|Decimal|Bool"
TYPES = {
    "number": _NUMBERS,
    "boolean": _NUMBERS,
    "date": r"Date\w*",
    "text": r"String|Enum\d+|UUID",
}
"""The types that each kind of column accepts, as patterns."""


class ClickHouseDialect(Dialect):
    name, nan_test = "clickhouse", "isNaN({})"
    short_case = 0
    type_names: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["VARCHAR", "ENUM"], "String"),
        **{"UTINYINT": "UInt8", "USMALLINT": "UInt16", "UINTEGER": "UInt32", "UBIGINT": "UInt64"},
        **{"HUGEINT": "Int128", "DATE": "Date32", "TIMESTAMP": "DateTime64(6, 'UTC')"},
    }

    def identifier(self, name: str) -> str:
        return f"`{self.text(name)[1:-1]}`"

    def text(self, value: str) -> str:
        escaped = (f"\\x{ord(c):02x}" if c < " " or c in "'`\\" else c for c in value)
        return f"'{''.join(escaped)}'"

    def double(self, value: float) -> str:
        """A literal is read as the nearest double, and a text is not."""
        return f"({value:.16e})" if math.isfinite(value) else f"({float(value)})"

    def cast(self, value: str, sql_type: str) -> str:
        return f"CAST({value} AS Nullable({self.type(sql_type)}))"

    def typed(self, text: str | None, sql_type: str, levels: Sequence[str] = ()) -> str:
        if text is not None and sql_type in ("FLOAT", "DOUBLE"):
            return self.cast(self.double(float(text)), sql_type)
        return super().typed(text, sql_type)

    def as_double(self, value: str) -> str:
        return f"toFloat64({value})"

    def as_number(self, value: str, column: Column) -> str:
        """A cast misses a decimal's nearest double, but the JSON parser finds it."""
        parsed = f"JSONExtractFloat(toString({value}))"
        return f"if({self.type_name(value)} LIKE '%Decimal%', {parsed}, {self.as_double(value)})"

    def as_text(self, value: str) -> str:
        """A function of this is computed once for each distinct text, and not for each row."""
        return f"toLowCardinality(toString({value}))"

    def as_days(self, value: str) -> str:
        microseconds = f"toUnixTimestamp64Micro(toDateTime64({value}, 6, 'UTC'))"
        return f"({self.as_double(microseconds)} / 86400000000)"

    def fold(self, text: str, spaces: str) -> str:
        return f"replaceRegexpAll(lower({text}), {self.text(f'^[{spaces}]+|[{spaces}]+$')}, '')"

    def differs(self, first: str, second: str) -> str:
        return f"ifNull({first} <> {second}, isNull({first}) <> isNull({second}))"

    def clip(self, number: str, low: float, high: float) -> str:
        return super().clip(number, float(low), float(high))

    def greatest(self, numbers: Sequence[str]) -> str:
        known = [f"ifNull(toInt64({number}), -1)" for number in numbers]
        return f"nullIf(greatest(-1, {', '.join(known or ['-1'])}), -1)"

    def among(self, value: str, values: Sequence[Constant]) -> str:
        # IN compares the bits of a double, so that -0 would not be 0.
        if any(isinstance(each, float) for each in values):
            return f"has([{self.literals(values)}], {value})"
        return super().among(value, values)

    def look_up(self, value: str, keys: Sequence[Constant], results: Sequence[Constant]) -> str:
        position = f"indexOf([{self.literals(keys)}], {value})"
        if type_of(keys) == "VARCHAR":
            numbers = [*range(1, len(keys) + 1)]
            position = f"transform({value}, [{self.literals(keys)}], {numbers}, 0)"
        return self.pick(position, [None, *results])

    def pick(self, index: str, results: Sequence[Constant]) -> str:
        elements = f"Array(Nullable({self.type(type_of(results))}))"
        found = f"CAST([{self.literals(results)}] AS {elements})[{index} + 1]"
        return "NULL" if are_null(results) else found

    def case(self, index: str, expressions: Sequence[str]) -> str:
        branches = (f"WHEN {index} = {number} THEN {sql}" for number, sql in enumerate(expressions))
        return f"CASE {' '.join(branches)} END"

    def union_over(self, count: int, body: Callable[[str], str]) -> str:
        each = f"arrayMap(falcc__each -> toInt64({body('falcc__each')}), range({count}))"
        return f"arrayReduce('groupBitOr', {each})"

    def has_kind(self, value: str, kind: Kind) -> str:
        pattern = rf"^(LowCardinality\()?(Nullable\()?({TYPES[kind]})\b"
        return f"match({self.type_name(value)}, {self.text(pattern)})"

    def type_name(self, value: str) -> str:
        return f"toTypeName({value})"

    def refuse(self, message: str, condition: str = "1") -> str:
        return f"throwIf({condition}, {message})"


class ClickHouseWriter(QueryWriter):
    dialect: ClassVar[ClickHouseDialect] = ClickHouseDialect()
    engine = "ClickHouse"
    most_bytes = 262_144

    def select(self, program: Program, model: Model, source: str) -> str:
        # A CASE would compute every throwIf where short circuits are turned off.
        refusals = Inputs(self.dialect).type_refusals(model.columns).items()
        accepted = all_of([f"NOT {self.dialect.refuse(text, when)}" for when, text in refusals])
        steps = program.steps
        rows = nest(steps, source, self.dialect, kept="*", where=accepted)
        # A filter on a plain result would be pushed through every step, in minutes of planning.
        joined = {f"falcc__result_{n}": f"[{_eagerly(v)}]" for n, v in enumerate(program.outputs)}
        outputs = listed(dict(zip(program.results, joined, strict=True)))
        kept = f"* EXCEPT '^(falcc__.*|{'|'.join(OUTPUTS)})$'"
        return f"SELECT {kept}, {outputs}\nFROM ({rows})\nARRAY JOIN {listed(joined)}"

    def rows(self, types: Mapping[str, str], rows: ConstantRows) -> str:
        """One text holds far more rows than literals could, within the limits on a query."""
        cells = {
            name: f"JSONExtract(falcc__cells, {n}, 'Nullable({self.dialect.type(sql_type)})')"
            for n, (name, sql_type) in enumerate(types.items(), start=1)
        }
        each = f"arrayJoin(JSONExtractArrayRaw({self.dialect.text(as_json(rows))}))"
        return f"(SELECT {listed(cells)} FROM (SELECT {each} AS falcc__cells))"


def _eagerly(output: Value) -> str:
    """ClickHouse computes a value that only branches read once for each branch, which takes some
    forty times as long. It computes the arguments of `ignore` once, and drops them."""
    values = [value.name for step in in_steps(output.reads) for value in step]
    return f"if(ignore({', '.join(values)}), NULL, {output.sql})"


WRITER = ClickHouseWriter()
