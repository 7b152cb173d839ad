"""Running on PostgreSQL, through psycopg 3."""

from __future__ import annotations

import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from falcc_db.engines.engine import Engine, SourceColumn, no_such_table
from falcc_db.engines.export import SCORED_TABLE, is_of_earlier_scoring
from falcc_db.engines.postgres.dialect import DIALECT, TYPES
from falcc_db.errors import DatabaseError
from falcc_db.schema.columns import Kind, ascii_lower
from falcc_sql import fill

if TYPE_CHECKING:
    import psycopg

OLDEST_VERSION = 14
SETTINGS = {
    # Compiling a model's expressions takes longer than it saves.
    "jit": "off",
    "extra_float_digits": "3",
    "DateStyle": "ISO",
    # A large table's scan may otherwise start in the middle, and a seeded sample differ.
    "synchronize_seqscans": "off",
}
_TYPE_NAMES = {
    "bool": "BOOLEAN",
    "int2": "SMALLINT",
    "int4": "INTEGER",
    "int8": "BIGINT",
    "float4": "FLOAT",
    "float8": "DOUBLE",
    "anyenum": "ENUM",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE",
    **dict.fromkeys(["text", "varchar", "bpchar", "name", "citext"], "VARCHAR"),
}
_SHARED_TYPE = re.compile(
    r"bool|int[248]|float[48]|date|timestamp(tz)?|numeric\(([12]?\d|3[0-8]),\d+\)"
)
"""DuckDB knows these by the same names. Any other type comes out as text."""
LONGEST_LINE = 2**26


class PostgresEngine(Engine):
    """This leaves the connection's settings, and any transaction that it is in, as they were."""

    dialect = DIALECT
    connection_class = "psycopg.Connection"

    def __init__(self, conn: psycopg.Connection[Any], schema: str | None = None) -> None:
        self.conn = conn
        _require_an_encoding(conn)
        wanted = "pg_catalog.current_schema()" if schema is None else DIALECT.text(schema)
        found = self.rows(f"SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname = {wanted}")
        if conn.info.server_version < OLDEST_VERSION * 10_000:
            raise DatabaseError(f"falcc_db needs PostgreSQL {OLDEST_VERSION} or later.")
        if not found:
            which = "in search_path" if schema is None else repr(schema)
            raise DatabaseError(f"There is no schema {which}. Create it, or name another.")
        self._schema: str = found[0][0]
        self.schema = DIALECT.identifier(self._schema)

    @contextmanager
    def cursor(self) -> Iterator[psycopg.Cursor[tuple[Any, ...]]]:
        from psycopg import Cursor, rows

        with translated_errors(), Cursor(self.conn, row_factory=rows.tuple_row) as cursor:
            yield cursor

    def execute(self, sql: str) -> None:
        with self.cursor() as cursor:
            cursor.execute(sql, prepare=False)

    @contextmanager
    def reading(self) -> Iterator[psycopg.Cursor[tuple[Any, ...]]]:
        """Give a cursor with our settings, in a block that is rolled back.

        That undoes the settings, and keeps an error from failing the caller's transaction.
        """
        with self.cursor() as cursor, self.conn.transaction(force_rollback=True):
            self.execute("; ".join(f"SET LOCAL {key} = {to}" for key, to in SETTINGS.items()))
            yield cursor

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with self.reading() as cursor:
            return cursor.execute(sql, prepare=False).fetchall()

    def frame(self, sql: str) -> pd.DataFrame:
        with self.reading() as cursor:
            rows, columns = cursor.execute(sql, prepare=False).fetchall(), cursor.description or []
        frame = pd.DataFrame(rows, columns=[column.name for column in columns])
        return frame.astype({c.name: float for c in columns if c.type_display == "float8"})

    def require_writable(self) -> None:
        ((is_read_only, may_create),) = self.rows(
            "SELECT current_setting('transaction_read_only')::BOOLEAN, "
            f"has_schema_privilege({DIALECT.text(self._schema)}, 'CREATE')"
        )
        if is_read_only:
            raise DatabaseError("The connection is read-only. Use one that may write.")
        if not may_create:
            raise DatabaseError(
                f"This role may not create anything in the schema {self._schema!r}. "
                "Grant it CREATE there, or name another schema."
            )

    @contextmanager
    def changing(self, settings: Mapping[str, str]) -> Iterator[None]:
        """A transaction with these settings. Inside the caller's it is a savepoint, and committing
        is left to them."""
        is_callers = self.awaits_commit()

        def apply(values: Iterable[str]) -> None:
            pairs = map(DIALECT.literals, zip(settings, values, strict=True))
            self.execute(f"SELECT {', '.join(f'pg_catalog.set_config({p}, TRUE)' for p in pairs)}")

        with self.cursor() as cursor, self.conn.transaction():
            if not is_callers:
                # After waiting for a lock, we must see what its holder committed.
                self.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            shown = ", ".join(f"pg_catalog.current_setting('{name}')" for name in settings)
            (before,) = cursor.execute(f"SELECT {shown}", prepare=False)
            apply(settings.values())
            yield
            apply(before)
        if is_callers:
            logging.getLogger("falcc_db").warning(
                "The connection is inside a transaction, so this change lasts only if you commit."
            )

    def awaits_commit(self) -> bool:
        from psycopg.pq import TransactionStatus

        return self.conn.info.transaction_status != TransactionStatus.IDLE

    def _find_source(self, table: str) -> str:
        listed = self.rows(fill("postgres/tables.sql"))
        quote, by_spelling = DIALECT.identifier, {}
        for schema, name, is_near in listed:
            for path in [(schema, name), *([(name,)] if is_near else [])]:
                for parts in itertools.product(*((part, quote(part)) for part in path)):
                    by_spelling[".".join(parts)] = f"{quote(schema)}.{quote(name)}"
        if found := by_spelling.get(table) or by_spelling.get(ascii_lower(table)):
            return found
        raise no_such_table(table, (name for _, name, is_near in listed if is_near))

    def describe(self, source: str) -> list[SourceColumn]:
        found = self.rows(fill("postgres/columns.sql", table=DIALECT.text(source)))
        return [
            SourceColumn(name, _type_name(base, in_full), _kind_of(base), tuple(levels))
            for name, base, in_full, levels in found
        ]

    def readable(self, source: str) -> list[SourceColumn]:
        barred = self.rows(
            "SELECT attname FROM pg_catalog.pg_attribute "
            f"WHERE attrelid = to_regclass({DIALECT.text(source)}) AND attnum > 0 "
            "AND NOT has_column_privilege(attrelid, attnum, 'SELECT')"
        )
        columns = self.describe(source)
        # If all are barred, the query's own error says so best.
        return [column for column in columns if (column.name,) not in barred] or columns

    def export(self, query: str, local: Engine, folder: Path) -> tuple[Engine, list[str]]:
        path = folder / "scored.csv"
        with self.reading() as cursor, path.open("wb") as file:
            # Parallel workers would change the order of the rows.
            self.execute("SET LOCAL max_parallel_workers_per_gather = 0")
            described = cursor.execute(f"{query} LIMIT 0", prepare=False).description or []
            with cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv)") as copy:
                file.writelines(copy)
        # The table's own names may differ only in case, which DuckDB's cannot.
        aliases = [
            c.name if is_of_earlier_scoring(c.name) else f"c{n}" for n, c in enumerate(described)
        ]
        values = [
            f"{_typed(alias, column.type_display)} AS {alias}"
            for alias, column in zip(aliases, described, strict=True)
        ]
        local.execute(
            f"CREATE TEMP TABLE {SCORED_TABLE} AS SELECT {', '.join(values)} FROM read_csv("
            f"{local.dialect.text(str(path))}, columns = {dict.fromkeys(aliases, 'VARCHAR')}, "
            "auto_detect = false, header = false, quote = '\"', escape = '\"', "
            f"allow_quoted_nulls = false, max_line_size = {LONGEST_LINE})"
        )
        return local, [column.name for column in described]

    def seeded_fraction(self, row_number: str, seed: int) -> str:
        return f"hashint8extended({row_number}, {seed}) / {DIALECT.double(2.0**64)} + 0.5"

    def columns_of(self, name: str) -> list[str] | None:
        table = self.own(name)
        ((exists,),) = self.rows(f"SELECT to_regclass({DIALECT.text(table)}) IS NOT NULL")
        return [column.name for column in self.describe(table)] if exists else None


ENGINE = PostgresEngine


def _require_an_encoding(conn: psycopg.Connection[Any]) -> None:
    """SQL_ASCII means that PostgreSQL takes text as bytes, and cannot tell characters apart."""
    if conn.info.parameter_status("server_encoding") == "SQL_ASCII":
        raise DatabaseError(
            "This database has the encoding SQL_ASCII, in which text cannot be compared as it is "
            "in Python. Use a database made with CREATE DATABASE name ENCODING 'UTF8' TEMPLATE "
            "template0."
        )
    if conn.info.parameter_status("client_encoding") == "SQL_ASCII":
        raise DatabaseError(
            "This connection has the encoding SQL_ASCII, which gives bytes in place of text. "
            "Connect with client_encoding='UTF8'."
        )


def _typed(text: str, sql_type: str) -> str:
    if not _SHARED_TYPE.fullmatch(sql_type):
        return text
    value = f"NULLIF({text}, 'NaN')" if sql_type.startswith("numeric") else text
    return f"CAST({value} AS {sql_type})"


def _kind_of(base: str) -> Kind | None:
    kinds: tuple[Kind, ...] = ("number", "boolean", "date", "text")
    return next((kind for kind in kinds if base in TYPES[kind]), None)


def _type_name(base: str, in_full: str) -> str:
    if base != "numeric":
        return _TYPE_NAMES.get(base, in_full.upper())
    sized = re.fullmatch(r"numeric\((\d+),(\d+)\)", in_full)
    return in_full.replace("numeric", "DECIMAL") if sized and int(sized[1]) <= 38 else "DECIMAL"


@contextmanager
def translated_errors() -> Iterator[None]:
    import psycopg

    try:
        yield
    except psycopg.Error as error:
        # Without the context, which would quote the whole statement.
        told = (error.diag.message_primary, error.diag.message_detail, error.diag.message_hint)
        raise DatabaseError("\n".join(filter(None, told)) or str(error)) from error
