"""Running on PostgreSQL, through psycopg 3."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import Names
from falcc_db.engines.engine import Engine, Probed, SourceColumn, rows_per_second
from falcc_db.engines.postgres import script as postgres_script
from falcc_db.engines.postgres.dialect import DIALECT, TYPES
from falcc_db.engines.postgres.export import export_scores
from falcc_db.engines.probes import as_texts
from falcc_db.errors import DatabaseError, DataError
from falcc_db.model.model import Model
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
    **dict.fromkeys(["text", "varchar", "bpchar", "name", "citext"], "VARCHAR"),
}
_PROBE_TYPES = {"f": "FLOAT", "M": "TIMESTAMP", "O": "TEXT"}


class PostgresEngine(Engine):
    """It leaves the connection's settings and its transaction, if it is in one, as they were."""

    dialect = DIALECT
    connection_class = "psycopg.Connection"
    script = staticmethod(postgres_script.script)

    def __init__(self, conn: psycopg.Connection[Any], schema: str | None = None) -> None:
        self.conn = conn
        wanted = "pg_catalog.current_schema()" if schema is None else self.dialect.text(schema)
        found = self.rows(f"SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname = {wanted}")
        if conn.info.server_version < OLDEST_VERSION * 10_000:
            raise DatabaseError(f"falcc_db needs PostgreSQL {OLDEST_VERSION} or later.")
        if not found:
            which = "in search_path" if schema is None else repr(schema)
            raise DatabaseError(f"There is no schema {which}. Create it, or name another.")
        self._schema: str = found[0][0]

    @contextmanager
    def _cursor(self) -> Iterator[psycopg.Cursor[tuple[Any, ...]]]:
        from psycopg import Cursor, rows

        with translated_errors(), Cursor(self.conn, row_factory=rows.tuple_row) as cursor:
            yield cursor

    def execute(self, sql: str) -> None:
        with self._cursor() as cursor:
            cursor.execute(sql, prepare=False)

    @contextmanager
    def reading(self) -> Iterator[psycopg.Cursor[tuple[Any, ...]]]:
        """Rolling back undoes the settings, and keeps an error from failing a transaction."""
        with self._cursor() as cursor, self.conn.transaction(force_rollback=True):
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
            f"has_schema_privilege({self.dialect.text(self._schema)}, 'CREATE')"
        )
        if is_read_only:
            raise DatabaseError("The connection is read-only. Use one that may write.")
        if not may_create:
            raise DatabaseError(
                f"This role may not create anything in the schema {self._schema!r}. "
                "Grant it CREATE there, or name another schema."
            )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Inside the caller's transaction this is a savepoint, and committing is left to them."""
        self.require_writable()
        ((search_path,),) = self.rows("SHOW search_path")
        with translated_errors(), self.conn.transaction():
            self.execute(f"{postgres_script.PINNING}; {postgres_script.TAKING_TURNS}")
            yield
            self.execute(
                f"SELECT set_config('search_path', {self.dialect.text(search_path)}, TRUE)"
            )

    def _find_source(self, table: str) -> str:
        listed = self.rows(fill("postgres/tables.sql"))
        quote, by_spelling = self.dialect.identifier, {}
        for schema, name, is_near in listed:
            for path in [(schema, name), *([(name,)] if is_near else [])]:
                for parts in itertools.product(*((part, quote(part)) for part in path)):
                    by_spelling[".".join(parts)] = f"{quote(schema)}.{quote(name)}"
        if found := by_spelling.get(table) or by_spelling.get(ascii_lower(table)):
            return found
        near = ", ".join([name for _, name, is_near in listed if is_near][:30]) or "none"
        raise DataError(f"There is no table or view {table!r}. The database has: {near}.")

    def describe(self, source: str) -> list[SourceColumn]:
        found = self.rows(fill("postgres/columns.sql", table=self.dialect.text(source)))
        return [
            SourceColumn(name, _type_name(base, in_full), _kind_of(base), tuple(levels))
            for name, base, in_full, levels in found
        ]

    def export_scores(
        self, table: str, names: Names, local: Engine, folder: Path
    ) -> tuple[Engine, list[str]]:
        return local, export_scores(self, table, names, local, folder)

    def seeded_fraction(self, row_number: str, seed: int) -> str:
        return f"hashint8extended({row_number}, {seed}) / {self.dialect.double(2.0**64)} + 0.5"

    def own(self, name: str) -> str:
        return f"{self.dialect.identifier(self._schema)}.{self.dialect.identifier(name)}"

    def columns_of(self, name: str) -> list[str] | None:
        table = self.own(name)
        ((exists,),) = self.rows(f"SELECT to_regclass({self.dialect.text(table)}) IS NOT NULL")
        return [column.name for column in self.describe(table)] if exists else None

    def functions(self, names: Names) -> dict[str, list[str]]:
        wanted = [names.of(form) for form in FORMS]
        found = self.rows(
            "SELECT proname, COALESCE(proargnames[1], '') FROM pg_catalog.pg_proc "
            "JOIN pg_catalog.pg_namespace AS place ON place.oid = pronamespace "
            f"WHERE nspname = {self.dialect.text(self._schema)} "
            f"AND {self.dialect.among('proname', wanted)}"
        )
        return {name: [first for each, first in found if each == name] for name in wanted}

    def statements(self, model: Model, names: Names, version: int) -> list[str]:
        return postgres_script.statements(model, names, version, self._schema)

    def probe(self, rows: pd.DataFrame, names: Names, *, deploying: bool) -> Probed:
        """From arrays, so that a role which may only read can check a deployment."""
        predict, score = (self.own(names.of(form)) for form in ("predict", "score"))
        arrays = [
            f"{self.dialect.array(texts)}::{_PROBE_TYPES[dtype.kind]}[]"
            for texts, dtype in zip(as_texts(rows), rows.dtypes, strict=True)
        ]
        probes = (
            f"unnest({', '.join([*arrays, self.dialect.array(range(len(rows)))])}) "
            f"AS falcc__row ({', '.join(map(self.dialect.identifier, [*rows, 'falcc_probe']))})"
        )
        with self._forgetting_row_types():
            scored = self.frame(
                f"SELECT falcc_prediction::TEXT, {', '.join(FORMS['score'].outputs[1:])}, "
                f"{predict}(falcc__row)::TEXT AS predicted "
                f"FROM {probes}, {score}(falcc__row) AS scored ORDER BY falcc_probe"
            )
            predictions = {names.of("predict"): scored.predicted}
            if not deploying:
                return Probed(scored, predictions, rows_per_second=None)
            with self._as_table(probes, names) as table:
                predictions[f"{names.of('predict')} on a table"] = self.frame(
                    f"SELECT {predict}(falcc__row)::TEXT AS text FROM {table} ORDER BY falcc_probe"
                ).text
                ordinary = scored.index[scored.falcc_status == "ok"].tolist() or [0]
                return Probed(scored, predictions, self._rows_per_second(predict, table, ordinary))

    def _rows_per_second(self, predict: str, source: str, probes: list[int]) -> float:
        def seconds(copies: int) -> float:
            query = (
                f"SELECT count({predict}(falcc__row)) FROM {source}, generate_series(1, {copies}) "
                f"WHERE falcc_probe = ANY ({self.dialect.array(probes)})"
            )
            start = time.perf_counter()
            self.rows(query)
            return time.perf_counter() - start

        return rows_per_second(len(probes), seconds)

    @contextmanager
    def _as_table(self, probes: str, names: Names) -> Iterator[str]:
        """A table's rows take a route of their own. The table is gone when the block ends."""
        table, source = self.own(names.of("_probes")), probes
        with self.reading():
            # Rows that no table can hold, as with a column named xmin, never take that route.
            with suppress(DatabaseError), self.conn.transaction():
                self.execute(f"CREATE TABLE {table} AS SELECT * FROM {probes}")
                source = f"{table} AS falcc__row"
            yield source

    @contextmanager
    def _forgetting_row_types(self) -> Iterator[None]:
        """PL/pgSQL expects all rows of no named type to have the types of the first it saw."""
        with self.reading() as cursor:
            cursor.execute("DISCARD PLANS")
        try:
            yield
        finally:
            with suppress(DatabaseError), self.reading() as cursor:
                cursor.execute("DISCARD PLANS")


ENGINE = PostgresEngine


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
