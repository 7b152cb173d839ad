"""How DuckDB spells what a program needs."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import quote

from falcc_db.compiler.dialect import Constant, Dialect, add_up
from falcc_db.schema.columns import Column, Kind

SHORT_LIST = 8
"""Planning time grows with the nodes of an expression, so a longer list is written as one text."""
_NUMBER_TYPES = r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|BOOLEAN"
TYPES = {
    "boolean": _NUMBER_TYPES,
    "number": _NUMBER_TYPES,
    "date": r"DATE|TIMESTAMP(_S|_MS|_NS| WITH TIME ZONE)?",
    "text": r"VARCHAR|UUID|(?s:ENUM\(.*\))",
}
"""The types that each kind of column accepts, as patterns."""


class DuckDBDialect(Dialect):
    name = "duckdb"
    never_overflows = True
    short_case = 3

    def typed(self, text: str | None, sql_type: str, levels: Sequence[str] = ()) -> str:
        return super().typed(
            text, f"ENUM({self.literals(levels)})" if sql_type == "ENUM" else sql_type
        )

    def as_double(self, value: str) -> str:
        return f"{value}::DOUBLE"

    def beside_double(self, value: float) -> str:
        # This plans faster than a cast. An export may drop the exponent and leave a decimal, which
        # turns back into the same double only if it is short.
        digits = repr(float(value))
        return f"{digits}e0" if len(digits) <= 16 and "e" not in digits else self.double(value)

    def as_number(self, value: str, column: Column) -> str:
        is_long = column.long_digits and column.kind != "boolean"
        # Not every version converts a long decimal to the nearest double, but all do so for text.
        return self.as_double(self.as_text(value) if is_long else value)

    def opaque(self, number: str) -> str:
        # A Parquet file's statistics leave out NaN, and DuckDB drops each test that they seem to
        # settle, even isnan(). It carries them through any function, but a list's cover all items.
        return f"[{number}, {self.double(math.nan)}][1]"

    def as_text(self, value: str) -> str:
        return f'({value}::VARCHAR COLLATE "C")'

    def as_days(self, value: str) -> str:
        # Casting between the two kinds of timestamp would bring in the session's time zone.
        # Nanoseconds are rounded by some versions, and have to be floored as in pandas.
        # The divisor is a double, since the setting integer_division would drop the time of day.
        day = self.double(86_400e6)
        return (
            f"CASE WHEN NOT isfinite({value}::TIMESTAMP) THEN 'inf'::DOUBLE"
            f" WHEN typeof({value}) = 'TIMESTAMP WITH TIME ZONE'"
            f" THEN epoch_us({value}::TIMESTAMPTZ) / {day}"
            f" WHEN typeof({value}) = 'TIMESTAMP_NS' THEN (epoch_us({value}::TIMESTAMP)"
            f" - ({value}::TIMESTAMP::TIMESTAMP_NS > {value}::TIMESTAMP_NS)::INTEGER) / {day}"
            f" ELSE epoch_us({value}::TIMESTAMP) / {day} END"
        )

    def fold(self, text: str, spaces: str) -> str:
        # lower() also changes letters beyond ASCII, unless they are escaped meanwhile. translate()
        # is thirty times slower.
        return f"trim(url_decode(lower(url_encode({text}))), url_decode('{quote(spaces)}'))"

    def array(self, values: Sequence[Constant]) -> str:
        kinds = set(map(type, values))
        if len(values) > SHORT_LIST and kinds == {str}:
            joined = "".join(map(str, values))
            separator = next(c for c in map(chr, itertools.count(ord("|"))) if c not in joined)
            return f"string_split({self.text(separator.join(map(str, values)))}, '{separator}')"
        if kinds in ({int}, {float}):
            wide = "DOUBLE" if kinds == {float} else "BIGINT"
            return f"('[{', '.join(map(repr, values))}]'::{wide}[])"
        return super().array(values)

    def among(self, value: str, values: Sequence[Constant]) -> str:
        bits = [1 << code for code in values if type(code) is int and 0 <= code < 63]
        if len(values) == 1:
            return f"{value} = {self.literal(values[0])}"
        if len(bits) == len(values) > 1:
            return f"(({sum(bits)} >> {value}) & 1) = 1"
        return super().among(value, values)

    def all_between(self, bounds: Mapping[str, tuple[float, float]]) -> str:
        # Making each number opaque would halve the speed, so their sum is tested for NaN.
        return f"({super().all_between(bounds)} AND NOT isnan({self.opaque(add_up([*bounds]))}))"

    def look_up(self, value: str, keys: Sequence[Constant], results: Sequence[Constant]) -> str:
        # CASE computes its value again for each branch.
        position = f"list_position({self.array(keys)}, {value})"
        if all(type(result) is int and result == n for n, result in enumerate(results)):
            return f"({position} - 1)" if keys else "NULL"
        return f"{self.array(results)}[{position}::BIGINT]"

    def pick(self, index: str, results: Sequence[Constant]) -> str:
        return f"{self.array(results)}[{index} + 1]"

    def least_form(
        self, point: Sequence[str], slopes: Sequence[Sequence[int]], offsets: Sequence[int]
    ) -> str:
        # Products written out are slower, and far slower to plan. Each call reads the same list.
        def least(listed: Sequence[str]) -> str:
            return self.least(
                [
                    f"list_inner_product({listed[0]}, {self.array([*map(float, row)])})"
                    f" + {self.beside_double(offset)}"
                    if any(row)
                    else self.double(offset)
                    for row, offset in zip(slopes, offsets, strict=True)
                ]
            )

        listed = f"[{', '.join(point)}]::DOUBLE[]"
        return f"TRY_CAST({self.let([listed], least)} AS BIGINT)"

    def union_over(self, count: int, body: Callable[[str], str]) -> str:
        each = f"lambda falcc__each: {body('falcc__each')}"
        return f"list_aggregate(list_transform(range({count}), {each}), 'bit_or')"

    def has_kind(self, value: str, kind: Kind) -> str:
        # This is a constant, so planning removes each check that passes.
        return f"regexp_full_match(typeof({value}), '{TYPES[kind]}')"

    def refuse(self, message: str) -> str:
        return f"error({message})"


DIALECT = DuckDBDialect()
