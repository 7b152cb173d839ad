"""Running on Spark, through a SparkSession."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import pandas as pd

from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.tables import COLUMNS, Names
from falcc_db.engines.engine import (
    Engine,
    SourceColumn,
    Standing,
    TableRows,
    class_name,
    no_such_table,
)
from falcc_db.engines.layout import OF_RELEASE, Installed
from falcc_db.engines.migrations import held_by_serving_view
from falcc_db.engines.release import Release
from falcc_db.engines.spark import script as spark_script
from falcc_db.engines.spark.dialect import DIALECT, TYPES
from falcc_db.engines.spark.frames import scored
from falcc_db.engines.spark.logbook import SparkLogbook
from falcc_db.engines.spark.probing import probing
from falcc_db.engines.spark.rendering import VARIANT
from falcc_db.engines.spark.script import Previous, Writer
from falcc_db.engines.spark.state import (
    HELD,
    NO_RELEASE,
    NOTHING_HELD,
    SERVING,
    STORED,
    Views,
    refresh,
    serving_query,
    stored_columns,
)
from falcc_db.errors import DatabaseError
from falcc_db.model.model import Model
from falcc_db.schema.columns import Kind

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

OLDEST_VERSION = (4, 1)
_TYPE_NAMES = {
    "int": "INTEGER",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
    "timestamp_ntz": "TIMESTAMP",
    **dict.fromkeys(["string", "char", "varchar"], "VARCHAR"),
}


class SparkEngine(Engine):
    dialect = DIALECT
    connection_class = "pyspark.SparkSession"
    script = staticmethod(spark_script.script)
    probing = probing
    # ROW_NUMBER would move every row to one executor.
    row_number = "monotonically_increasing_id()"
    frame_connection = "sparkSession"

    def __init__(self, spark: SparkSession, schema: str | None = None) -> None:
        self.spark = spark
        with translated_errors():
            if tuple(map(int, spark.version.split(".")[:2])) < OLDEST_VERSION:
                raise DatabaseError("falcc_db needs Spark {}.{} or later.".format(*OLDEST_VERSION))
            if str(spark.conf.get("spark.sql.parser.escapedStringLiterals")).lower() == "true":
                raise DatabaseError("Set spark.sql.parser.escapedStringLiterals to false.")
            schema = schema or spark.catalog.currentDatabase()
            # Spark 4.1 cannot call a function by a name that includes the catalog.
            catalog = re.escape(DIALECT.path(spark.catalog.currentCatalog()))
            self.schema = re.sub(rf"(?i)^{catalog}\.", "", DIALECT.path(schema))
            if not self.schema or not spark.catalog.databaseExists(self.schema):
                raise DatabaseError(f"There is no schema {schema!r}. Create it, or name another.")

    def execute(self, sql: str) -> None:
        with translated_errors():
            self.spark.sql(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with translated_errors():
            return [tuple(row) for row in self.spark.sql(sql).collect()]

    def frame(self, sql: str) -> pd.DataFrame:
        with translated_errors():
            return self.spark.sql(sql).toArrow().to_pandas()

    def require_storable(self, names: Names) -> None:
        super().require_storable(names)
        self._provide_versions(names)
        self.provide_table(names.of("alternatives"), COLUMNS["alternatives"])

    def _find_source(self, table: str) -> str:
        if (source := DIALECT.path(table)) and self._exists(source):
            return source
        raise no_such_table(table, (name for _, name, _ in self.rows("SHOW TABLES")))

    def describe(self, source: str) -> list[SourceColumn]:
        with translated_errors():
            found = self.spark.sql(f"SELECT * FROM {source}").dtypes
        return [_described(name, sql_type) for name, sql_type in found]

    def seeded_fraction(self, row_number: str, seed: int) -> str:
        return f"xxhash64({row_number}, {seed}) / {DIALECT.double(2.0**64)} + 0.5"

    def score_frame(self, rows: Any, release: Release, favorable: str | None) -> Any:
        return scored(rows, release.model, release.version, favorable)

    @contextmanager
    def scoring(
        self, release: Release, source: str, columns: Sequence[str], favorable: str | None
    ) -> Iterator[str]:
        view, kept = "falcc__to_log", ", ".join(map(DIALECT.identifier, columns))
        with translated_errors():
            rows = self.spark.sql(f"SELECT {kept} FROM {source}")
            for named in dict.fromkeys([None, favorable]):
                rows = scored(rows, release.model, release.version, named)
            rows.createOrReplaceTempView(view)
        try:
            yield f"SELECT * FROM {view}"
        finally:
            self.execute(f"DROP VIEW {view}")

    def logbook(self, names: Names) -> SparkLogbook:
        return SparkLogbook(self, names)

    def _exists(self, table: str) -> bool:
        with translated_errors():
            return self.spark.catalog.tableExists(table)

    def columns_of(self, name: str) -> list[str] | None:
        table = self.own(name)
        return [column.name for column in self.describe(table)] if self._exists(table) else None

    def is_ours(self, names: Names, part: str) -> bool | None:
        if part == "versions" and self._exists(stored := self.own(names.of(STORED))):
            refresh(self, stored)
        return super().is_ours(names, part)

    def first_parameters(self, functions: Sequence[str]) -> Iterator[tuple[str, str | None]]:
        for name in functions:
            if self._has_function(self.own(name)):
                # Each version of Spark lays out the description in its own way.
                described = str(self.rows(f"DESCRIBE FUNCTION {self.own(name)}"))
                yield name, VARIANT if VARIANT in described else None

    def installed(self, names: Names) -> list[Installed]:
        listed = str(self.rows(f"SHOW USER FUNCTIONS IN {self.schema}"))
        of_releases = dict.fromkeys(each[0] for each in re.finditer(OF_RELEASE, listed))
        found = []
        for part in (*COLUMNS, "query", HELD, SERVING):
            if self._exists(view := self.own(names.of(part))):
                kind = "TABLE" if part == "alternatives" else "VIEW"
                definition = str(self.rows(f"SHOW CREATE TABLE {view}"))
                found.append(Installed(part, f"{kind} {view}", definition))
        for part in (*FORMS, *of_releases):
            if self._has_function(function := self.own(names.of(part))):
                described = part in FORMS and self.rows(f"DESCRIBE FUNCTION EXTENDED {function}")
                found.append(Installed(part, f"FUNCTION {function}", str(described)))
        if self._exists(table := self.own(names.of(STORED))):
            found.append(Installed(STORED, f"TABLE {table}"))
        return found

    def _has_function(self, function: str) -> bool:
        with translated_errors():
            return self.spark.catalog.functionExists(function)

    def provide_table(self, name: str, types: Mapping[str, str], key: str = "") -> None:
        try:
            super().provide_table(name, types)
        except DatabaseError as error:
            if "LOCATION_ALREADY_EXISTS" not in str(error):
                raise
            raise DatabaseError(
                f"An earlier session left the files of the table {name}, and this session's "
                "catalog does not know them. Use the catalog that does, as with "
                "enableHiveSupport(); or another model name; or delete the model's folders. "
                f"Spark says: {error}"
            ) from error

    def _provide_versions(self, names: Names) -> None:
        """Create the view of the versions and what it reads, or bring them up to date."""
        views = Views(self.schema, names)
        self.provide_table(names.of(STORED), stored_columns())
        held = held_by_serving_view(views.own(SERVING), self.columns_of(names.of(SERVING)) or [])
        for statement in [*views.groundwork(held or NOTHING_HELD), *views.versions()]:
            self.execute(statement)

    def append(self, names: Names, part: str, rows: TableRows) -> None:
        if part != "versions":
            return super().append(names, part, rows)
        self._provide_versions(names)
        return self._insert(names.of(STORED), stored_columns(), rows)

    def delete(self, names: Names, part: str, versions: Sequence[int]) -> None:
        """Parquet has no DELETE. If the rewriting fails, the copy still holds the other rows."""
        table, kept = (
            self.own(names.of(p)) for p in (STORED if part == "versions" else part, "_kept")
        )
        among = DIALECT.among("version", versions)
        self.execute(f"CREATE TABLE {kept} AS SELECT * FROM {table} WHERE NOT {among}")
        self.execute(f"INSERT OVERWRITE {table} SELECT * FROM {kept}")
        self.execute(f"DROP TABLE {kept}")

    def statements(self, model: Model, names: Names, version: int) -> list[str]:
        return Writer(Release(model, names, version, self.schema)).staging()

    def activate(self, release: Release, standings: Sequence[Standing], rows: TableRows) -> None:
        writer, names = Writer(release), release.names
        tag, decides_in, held, history = self._state(names, standings, rows)
        forms = []
        if decides_in == writer.prediction_type:
            forms = [form for form in FORMS if self._has_function(writer.versioned(form, tag))]
        elif tag and self._has_function(self.own(names.of("predict"))):
            raise DatabaseError(
                f"The serving version decides in {decides_in}, and this one in "
                f"{writer.prediction_type}, which Spark cannot switch between in one "
                f"step. Use another name, or first DROP FUNCTION {names.of('predict')}."
            )
        for statement in writer.switching(Previous(tag, forms, held), history):
            self.execute(statement)

    def record(self, names: Names, standings: Sequence[Standing], rows: TableRows) -> None:
        *_, held, history = self._state(names, standings, rows)
        views = Views(self.schema, names)
        for statement in [
            *views.holding({**held, NO_RELEASE: json.dumps(history)}),
            *views.tables(),
            f"ALTER VIEW {views.own(SERVING)} AS {serving_query(NO_RELEASE, None)}",
            *views.holding({NO_RELEASE: json.dumps(history)}),
        ]:
            self.execute(statement)

    def _state(
        self, names: Names, standings: Sequence[Standing], rows: TableRows
    ) -> tuple[str | None, str | None, dict[str, str], dict[str, Any]]:
        """The serving tag, its type of decision, its text by that tag, and the new history."""
        self._provide_versions(names)
        ((tag, decides_in, held),) = self.rows(
            f"SELECT tag, prediction_type, (SELECT held FROM {self.own(names.of(HELD))}) "
            f"FROM {self.own(names.of(SERVING))}"
        )
        history = {
            "standings": [[int(cell) if cell else None for cell in astuple(s)] for s in standings],
            "deployments": [*json.loads(held or "{}").get("deployments", []), *rows],
        }
        return tag, decides_in, {tag: held} if tag and held else {}, history


ENGINE = SparkEngine


def _described(name: str, sql_type: str) -> SourceColumn:
    word = re.split(r"\W", sql_type)[0]
    kinds: tuple[Kind, ...] = ("number", "date", "text")
    kind = "boolean" if word == "boolean" else next((k for k in kinds if word in TYPES[k]), None)
    return SourceColumn(name, _TYPE_NAMES.get(word, sql_type.upper()), kind)


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # They are known by name, since Spark Connect's client comes without py4j.
        if not {"pyspark.PySparkException", "py4j.Py4JError"} & {
            *map(class_name, type(error).__mro__)
        }:
            raise
        # Without the plan or the stack that follows, which would quote the whole model.
        message = re.split(r"\s*SQLSTATE|\n\tat |\n== SQL", str(error))[0]
        raise DatabaseError(message[:2_000]) from error
