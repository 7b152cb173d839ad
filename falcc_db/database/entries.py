"""What an entry of the log holds, and how it is read from a scored row."""

from dataclasses import replace
from typing import TypeAlias

from falcc_db.compiler.inputs import ROW, Inputs
from falcc_db.engines.engine import Engine, SourceColumn
from falcc_db.engines.logbook import KEY, POSITION, ZONED
from falcc_db.errors import DataError
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, ascii_lower
from falcc_db.schema.reading import find_name

Values: TypeAlias = dict[str, tuple[str, str]]
"""By the name of a column in the log, its type and the SQL that reads it from a scored row."""


def given_values(engine: Engine, model: Model, source: str) -> Values:
    """The columns that the model reads, and those sensitive ones that the table has.

    A number is stored as the double that the model read, so that it is decided alike again.
    """
    types = {column.name: column.type for column in engine.readable(source)}
    present = set(map(ascii_lower, types))
    others = [c for c in model.groups.columns if model.blind and ascii_lower(c.name) in present]

    def value(column: Column) -> tuple[str, str]:
        name = find_name(column.name, types)
        if column.kind == "date":
            return ZONED if types[name] == ZONED else "TIMESTAMP", engine.dialect.field(ROW, name)
        sql = Inputs(engine.dialect).raw(replace(column, name=name))
        return "VARCHAR" if column.kind == "text" else "DOUBLE", sql

    return {column.name: value(column) for column in (*model.columns, *others)}


def entries_sql(engine: Engine, scored: str, values: Values) -> str:
    """A subquery of the scored rows' entries, each after its position."""
    cast, quote = engine.dialect.cast, engine.dialect.identifier
    listed = (f"{cast(sql, kind)} AS {quote(name)}" for name, (kind, sql) in values.items())
    return f"(SELECT {POSITION}, {', '.join(listed)} FROM {scored} AS {ROW}{engine.dialect.fence})"


def holds(column: SourceColumn, sql_type: str) -> bool:
    """Whether a value of that type keeps its meaning in the column."""
    if sql_type.startswith(("DATE", "TIMESTAMP")):
        return column.kind == "date" and (column.type == ZONED) == (sql_type == ZONED)
    kinds = {"BOOLEAN": "boolean", "VARCHAR": "text", "UUID": "text"}
    return column.kind == kinds.get(sql_type, "number")


def require_keys(engine: Engine, entries: str) -> None:
    keys = f"(SELECT NULLIF({KEY}, '') AS {KEY} FROM {entries} AS entries) AS given"
    for text, rows in engine.rows(
        f"SELECT {KEY}, count(*) FROM {keys} GROUP BY {KEY} "
        f"HAVING count(*) > 1 OR {KEY} IS NULL LIMIT 1"
    ):
        fault = "is missing" if text is None else f"is {text!r}"
        raise DataError(
            f"The key {fault} in {rows:,} of the rows, so nothing was logged. Name a column that "
            "has a different value in every row."
        )
