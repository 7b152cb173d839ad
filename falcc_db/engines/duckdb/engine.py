"""Running on DuckDB."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from glob import iglob
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import sqlglot

from falcc_db.engines.duckdb.dialect import DIALECT, TYPES
from falcc_db.engines.duckdb.monitoring import seeded_fraction
from falcc_db.engines.engine import (
    Engine,
    SourceColumn,
    class_name,
    no_such_table,
)
from falcc_db.engines.export import SCORED_TABLE
from falcc_db.errors import DatabaseError, OptionError
from falcc_db.schema.columns import Kind, ascii_lower

OLDEST_STORAGE = "v1.4.0"
"""Typed macro parameters need this format, and every DuckDB since then opens it."""


class DuckDBEngine(Engine):
    dialect = DIALECT
    connection_class = class_name(duckdb.DuckDBPyConnection)
    seeded_fraction = staticmethod(seeded_fraction)

    def __init__(self, conn: duckdb.DuckDBPyConnection, schema: str | None = None) -> None:
        if schema is not None:
            raise OptionError("DuckDB keeps a model in the current schema. Choose that with USE.")
        self.conn = conn
        ((self._database, self.schema_name),) = self.rows(
            "SELECT current_database(), current_schema()"
        )
        self.schema = self._path([self._database, self.schema_name])

    def execute(self, sql: str) -> None:
        with translated_errors():
            self.conn.execute(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with translated_errors():
            return self.conn.execute(sql).fetchall()

    def frame(self, sql: str) -> pd.DataFrame:
        with translated_errors():
            return self.conn.execute(sql).df()

    def require_writable(self) -> None:
        # A second BEGIN would abort the caller's transaction, and DuckDB has no savepoints.
        if self.rows("SELECT txid_current()") == self.rows("SELECT txid_current()"):
            raise DatabaseError(
                "The connection is inside a transaction, which was left as it is. "
                "Commit it or roll it back, then try again."
            )
        if self.about_database("readonly"):
            raise DatabaseError("The database is open read-only. Open it for writing.")

    def user(self) -> None:
        return None

    def about_database(self, column: str) -> Any:
        in_use = f"database_name = {DIALECT.text(self._database)}"
        return self.rows(f"SELECT {column} FROM duckdb_databases() WHERE {in_use}")[0][0]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.require_writable()
        try:
            self.execute("BEGIN")
            yield
            self.execute("COMMIT")
        except BaseException:
            # A failed COMMIT has rolled back already.
            with suppress(duckdb.Error):
                self.conn.execute("ROLLBACK")
            raise

    def _find_source(self, table: str) -> str:
        (spelled, in_full), *others = self.namesakes(table)
        # Among several, DuckDB must choose as it would in the user's own query.
        return self._path(spelled if others else in_full)

    def namesakes(self, table: str) -> list[tuple[Sequence[str], Sequence[str]]]:
        """Each table that the name may mean, by the parts of that name and of its full name."""
        listed = self.rows(
            "SELECT table_catalog, table_schema, table_name, "
            "table_catalog = 'temp' OR in_search_path(table_catalog, table_schema) "
            "FROM information_schema.tables"
        )
        found: list[tuple[Sequence[str], Sequence[str]]] = []
        for database, schema, name, is_near in sorted(listed):
            paths = [(database, schema, name), *([(name,)] if is_near else [])]
            paths += [(schema, name)] if is_near or database == self._database else []
            paths += [(database, name)] if is_near or schema == "main" else []
            for path in paths:
                if ascii_lower(table) in map(ascii_lower, (".".join(path), self._path(path))):
                    found.append((path, paths[0]))
        if not found:
            raise no_such_table(table, (name for _, _, name, is_near in listed if is_near))
        return found

    def describe(self, source: str) -> list[SourceColumn]:
        with translated_errors():
            relation = self.conn.sql(f"SELECT * FROM {source}")
        return [
            SourceColumn(name, "ENUM", "text", tuple(dict(kind.children)["values"]))  # type: ignore[arg-type]
            if kind.id == "enum"
            else SourceColumn(name, str(kind), _kind_of(str(kind)))
            for name, kind in zip(relation.columns, relation.types, strict=True)
        ]

    def export(self, query: str, local: Engine, folder: Path) -> tuple[Engine, list[str]]:
        self.execute(f"CREATE OR REPLACE TEMP TABLE {SCORED_TABLE} AS {query}")
        return self, [column.name for column in self.describe(SCORED_TABLE)]

    def files_read(self) -> Iterator[Path]:
        for (sql,) in self.rows("SELECT sql FROM duckdb_views() WHERE NOT internal"):
            for token in sqlglot.tokenize(sql, "duckdb"):
                if "." in token.text.strip("."):
                    yield from map(Path, iglob(token.text, recursive=True))  # noqa: PTH207

    def hold(self, rows: pd.DataFrame, types: Mapping[str, str]) -> str:
        """Copy the rows into a table that ends with the connection, and return SQL for its name."""
        self.execute(f"CREATE OR REPLACE TEMP TABLE falcc__copied ({DIALECT.columns(types)})")
        self.insert_frame("falcc__copied", rows)
        return "temp.falcc__copied"

    def insert_frame(self, table: str, rows: pd.DataFrame) -> None:
        with translated_errors():
            self.conn.from_df(rows).insert_into(table)

    def _path(self, parts: Sequence[str]) -> str:
        return ".".join(map(DIALECT.identifier, parts))

    def _here(self, column: str, names: Sequence[str]) -> str:
        text = DIALECT.text
        return (
            f"database_name = {text(self._database)} AND schema_name = {text(self.schema_name)} "
            f"AND lower({column}) IN ({', '.join(f'lower({text(name)})' for name in names)})"
        )

    def columns_of(self, name: str) -> list[str] | None:
        here = self._here("table_name", [name])
        found = self.rows(
            f"SELECT column_name FROM duckdb_columns() WHERE {here} ORDER BY column_index ASC"
        )
        return [column for (column,) in found] or None

    def macros(self, functions: Sequence[str], fact: str) -> list[tuple[str, Any]]:
        """The name of each macro that has one of these names, and a fact from the catalog."""
        here = self._here("function_name", functions)
        found = self.rows(f"SELECT function_name, {fact} FROM duckdb_functions() WHERE {here}")
        return [
            (ascii_lower(name), value) for name, value in found if ascii_lower(name) in functions
        ]


ENGINE = DuckDBEngine


def _kind_of(sql_type: str) -> Kind | None:
    if sql_type == "BOOLEAN":
        return "boolean"
    kinds: tuple[Kind, ...] = ("number", "date", "text")
    return next((k for k in kinds if re.fullmatch(TYPES[k], sql_type)), None)


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        message = str(error).partition("\n\nLINE ")[0]
        if "Conflicting lock" in message or "being used by another process" in message:
            message = (
                "Another program has the database file open. Close it there and try again. "
                f"({message})"
            )
        elif isinstance(error, duckdb.TransactionException) and "onflict" in message:
            message = f"Another connection changed the model meanwhile. Try again. ({message})"
        raise DatabaseError(message) from error


def open_file(path: str, *, read_only: bool) -> duckdb.DuckDBPyConnection:
    """A new file is made in a format that DuckDB 1.4 opens too."""
    with translated_errors():
        config: dict[str, Any] = {"storage_compatibility_version": OLDEST_STORAGE}
        return duckdb.connect(path, read_only=read_only, config=config)
