"""The plain query for MariaDB, from version 10.6 on."""

import string
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.program import Program, listed
from falcc_db.compiler.values import in_steps
from falcc_db.engines.query import ConstantRows, QueryDialect, QueryWriter, unscored
from falcc_db.model.model import Model
from falcc_db.schema.columns import Kind

_TEXT = "CHAR CHARACTER SET utf8mb4"
_STEP_TYPES = {"VARCHAR": "TEXT CHARACTER SET utf8mb4", "BOOLEAN": "INTEGER"}


class MariaDBDialect(QueryDialect):
    """A boolean is 0 or 1, and no number is NaN or infinite."""

    name, nan_test = "mysql", ""
    casts_any_text = True
    type_names: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT"], "SIGNED"),
        **dict.fromkeys(["UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"], "UNSIGNED"),
        **dict.fromkeys(["VARCHAR", "ENUM", "UUID"], _TEXT),
        **{"HUGEINT": "DECIMAL(39,0)", "TIMESTAMP": "DATETIME(6)"},
    }

    def text(self, value: str) -> str:
        """This is the same text whatever the connection's character set and sql_mode are."""
        if value and value.isascii() and value.isprintable() and "\\" not in value:
            return "_utf8mb4'" + value.replace("'", "''") + "'"
        return f"_utf8mb4 X'{value.encode().hex()}'"

    def double(self, value: float) -> str:
        """The largest double stands for infinity, as which a model counts it."""
        return f"({max(min(value, sys.float_info.max), -sys.float_info.max):.16e})"

    def typed(self, text: str | None, sql_type: str, levels: Sequence[str] = ()) -> str:
        if text is not None and sql_type == "BOOLEAN":
            return str(int(text.lower() in ("true", "1")))
        return super().typed(text, sql_type)

    def as_text(self, value: str) -> str:
        return f"({self.cast(value, 'VARCHAR')} COLLATE utf8mb4_nopad_bin)"

    def as_days(self, value: str) -> str:
        microseconds = f"TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {value})"
        return f"({self.as_double(microseconds)} / 86400e6)"

    def fold(self, text: str, spaces: str) -> str:
        # LOWER would also change letters beyond ASCII.
        for letter in string.ascii_uppercase:
            text = f"REPLACE({text}, '{letter}', '{letter.lower()}')"
        ends = self.text(rf"\A[{spaces}]+|[{spaces}]+\z")
        return f"REGEXP_REPLACE({text}, {ends}, {self.text('')})"

    def differs(self, first: str, second: str) -> str:
        return f"NOT ({first} <=> {second})"

    def concat(self, texts: Sequence[str]) -> str:
        return f"CONCAT({', '.join(texts)})"

    def has_kind(self, value: str, kind: Kind) -> str:
        """No function names a value's type, but JSON and the character set tell them apart."""
        if kind == "text":
            return f"(CHARSET({value}) <> 'binary')"
        if kind == "date":
            return f"(CHARSET({value}) = 'binary' AND JSON_ARRAY({value}) LIKE '[\"____-__-__%')"
        return f"(JSON_ARRAY({value}) NOT LIKE '[\"%')"

    def type_name(self, value: str) -> str:
        return "'another type'"

    def refuse(self, message: str) -> str:
        # A query cannot raise an error, but an overflow quotes its own expression.
        return f"~0 + LENGTH({message})"


class MariaDBWriter(QueryWriter):
    dialect = MariaDBDialect()
    engine = "MariaDB"
    most_bytes = 16_000_000

    def select(self, program: Program, model: Model, source: str) -> str:
        """There is no LATERAL, so each step is a JSON_TABLE, which may read those before it."""
        # That mode redefines CONCAT, REPLACE and more. A view may not read @@sql_mode.
        oracle = {"CONCAT('a', NULL) IS NOT NULL": "'Take ORACLE out of sql_mode'"}
        accepted = self.accepted(replace(program, refusals=oracle), model)
        tables = [f"{unscored(source)} AS {ROW}"]
        for number, step in enumerate(in_steps(program.needed)):
            values = [f"({v.sql}) + 0" if v.type == "BOOLEAN" else v.sql for v in step]
            columns = ", ".join(
                f"{value.name} {_STEP_TYPES.get(value.type, value.type)} PATH '$[{position}]'"
                for position, value in enumerate(step)
            )
            array = "JSON_ARRAY(\n    " + ",\n    ".join(values) + ")"
            tables.append(f"JSON_TABLE({array}, '$' COLUMNS ({columns})) AS falcc__step_{number}")
        joined = "\nCROSS JOIN ".join(tables)
        return f"SELECT {ROW}.*,\n    {listed(program.results)}\nFROM {joined}\nWHERE {accepted}"

    def rows(self, types: Mapping[str, str], rows: ConstantRows) -> str:
        """A table of VALUES would take its columns' names from its first row's text."""
        nothing = f"SELECT {listed(dict.fromkeys(types, 'NULL'))} FROM DUAL WHERE FALSE"
        selects = [nothing, *(f"SELECT {self.dialect.literals(row)}" for row in rows)]
        return "(" + "\nUNION ALL ".join(selects) + ") AS falcc__rows"


WRITER = MariaDBWriter()
