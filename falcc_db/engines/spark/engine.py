"""Running on Spark, through a SparkSession."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import pandas as pd

from falcc_db.engines.engine import (
    Engine,
    SourceColumn,
    class_name,
    no_such_table,
)
from falcc_db.engines.spark.dialect import DIALECT, TYPES
from falcc_db.errors import DatabaseError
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
    # ROW_NUMBER would move every row to one executor.
    row_number = "monotonically_increasing_id()"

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

    def _find_source(self, table: str) -> str:
        if (source := DIALECT.path(table)) and self.has_table(source):
            return source
        raise no_such_table(table, (name for _, name, _ in self.rows("SHOW TABLES")))

    def describe(self, source: str) -> list[SourceColumn]:
        with translated_errors():
            found = self.spark.sql(f"SELECT * FROM {source}").dtypes
        return [_described(name, sql_type) for name, sql_type in found]

    def seeded_fraction(self, row_number: str, seed: int) -> str:
        return f"xxhash64({row_number}, {seed}) / {DIALECT.double(2.0**64)} + 0.5"

    def has_table(self, table: str) -> bool:
        with translated_errors():
            return self.spark.catalog.tableExists(table)

    def columns_of(self, name: str) -> list[str] | None:
        table = self.own(name)
        return [column.name for column in self.describe(table)] if self.has_table(table) else None

    def refresh(self, table: str) -> None:
        """A session remembers a table's files, and would miss the rows that another one added.

        A service that keeps no such memory, such as Databricks serverless, rejects the statement.
        """
        with suppress(DatabaseError):
            self.execute(f"REFRESH TABLE {table}")

    def has_function(self, function: str) -> bool:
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
