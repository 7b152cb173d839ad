"""Running on Spark, through a SparkSession."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.release import Release
from falcc_db.compiler.tables import COLUMNS, Names
from falcc_db.engines.engine import Engine, Probed, SourceColumn, Standing
from falcc_db.engines.probes import as_texts
from falcc_db.engines.spark import script as spark_script
from falcc_db.engines.spark.dialect import DIALECT, TYPES
from falcc_db.engines.spark.script import SERVING, Writer
from falcc_db.errors import DatabaseError, DataError
from falcc_db.model.model import Model
from falcc_db.schema.columns import Kind
from falcc_exporters.dialect import Constant
from falcc_sql import fill

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

OLDEST_VERSION = (4, 1)
STORED = "_stored"
_CHANGING = {field.name for field in fields(Standing)} - {"version"}
_TYPE_NAMES = {
    "int": "INTEGER",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
    "timestamp_ntz": "TIMESTAMP",
    **dict.fromkeys(["string", "char", "varchar"], "VARCHAR"),
}
_PROBE_TYPES = {"f": "DOUBLE", "M": "TIMESTAMP_NTZ", "O": "STRING"}
_NAME_PART = re.compile(r"`((?:[^`]|``)+)`|([^.`]+)")


class SparkEngine(Engine):
    dialect = DIALECT
    connection_class = "pyspark.SparkSession"
    script = staticmethod(spark_script.script)
    # ROW_NUMBER would move every row to one executor.
    row_number = "monotonically_increasing_id()"

    def __init__(self, spark: SparkSession, schema: str | None = None) -> None:
        self.spark = spark
        self._staged: Writer | None = None
        with translated_errors():
            if tuple(map(int, spark.version.split(".")[:2])) < OLDEST_VERSION:
                raise DatabaseError("falcc_db needs Spark {}.{} or later.".format(*OLDEST_VERSION))
            if str(spark.conf.get("spark.sql.parser.escapedStringLiterals")).lower() == "true":
                raise DatabaseError("Set spark.sql.parser.escapedStringLiterals to false.")
            schema = schema or spark.catalog.currentDatabase().strip("`")
            self._schema = DIALECT.identifier(schema)
            if not spark.catalog.databaseExists(self._schema):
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

    def require_writable(self) -> None:
        """Spark cannot be asked. Its catalog refuses the first write, if any."""

    def require_storable(self, names: Names) -> None:
        super().require_storable(names)
        for part in ("versions", "alternatives"):
            self._table_for(names, part)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A version that was stored stays so. But no answer changes before `serve` has ended."""
        try:
            yield
        finally:
            self._staged = None

    def _find_source(self, table: str) -> str:
        parts = [quoted.replace("``", "`") or bare for quoted, bare in _NAME_PART.findall(table)]
        source = ".".join(map(DIALECT.identifier, parts))
        if parts and self._exists(source):
            return source
        near = ", ".join(name for _, name, _ in self.rows("SHOW TABLES")[:30]) or "none"
        raise DataError(f"There is no table or view {table!r}. The database has: {near}.")

    def describe(self, source: str) -> list[SourceColumn]:
        with translated_errors():
            found = self.spark.sql(f"SELECT * FROM {source}").dtypes
        return [_described(name, sql_type) for name, sql_type in found]

    def seeded_fraction(self, row_number: str, seed: int) -> str:
        return f"xxhash64({row_number}, {seed}) / {DIALECT.double(2.0**64)} + 0.5"

    def own(self, name: str) -> str:
        return f"{self._schema}.{DIALECT.identifier(name)}"

    def _exists(self, table: str) -> bool:
        with translated_errors():
            return self.spark.catalog.tableExists(table)

    def columns_of(self, name: str) -> list[str] | None:
        table = self.own(name)
        return [column.name for column in self.describe(table)] if self._exists(table) else None

    def is_ours(self, names: Names, part: str) -> bool | None:
        # A session remembers a table's files, and would miss a version that another one stored.
        if part == "versions" and self._exists(stored := self.own(names.of(STORED))):
            self.execute(f"REFRESH TABLE {stored}")
        return super().is_ours(names, part)

    def functions(self, names: Names) -> dict[str, list[str]]:
        def first_parameters(function: str) -> list[str]:
            with translated_errors():
                if not self.spark.catalog.functionExists(function):
                    return []
            lines = [line.split() for (line,) in self.rows(f"DESCRIBE FUNCTION {function}")]
            return [next((words[1] for words in lines if words[:1] == ["Input:"]), "")]

        return {name: first_parameters(self.own(name)) for name in map(names.of, FORMS)}

    def _table_for(self, names: Names, part: str) -> tuple[str, dict[str, str]]:
        """The table that stores the part, which is made if need be, and its columns' types."""
        table, types = self.own(names.of(part)), COLUMNS[part]
        if part == "versions":
            table = self.own(names.of(STORED))
            types = {c: t for c, t in types.items() if c not in _CHANGING}
        try:
            self.execute(f"CREATE TABLE IF NOT EXISTS {table} ({DIALECT.columns(types)})")
        except DatabaseError as error:
            if "LOCATION_ALREADY_EXISTS" not in str(error):
                raise
            raise DatabaseError(
                f"An earlier session left files of the model {names.model!r}, and this session's "
                "catalog does not know them. Use the catalog that does, as with "
                "enableHiveSupport(); or another model name; or delete the model's folders. "
                f"Spark says: {error}"
            ) from error
        return table, types

    def append(self, names: Names, part: str, rows: Sequence[Mapping[str, Constant]]) -> None:
        table, types = self._table_for(names, part)
        if part == "versions":
            self.execute(spark_script.serving_view(self._schema, names))
            views = {"versions": names.of("versions"), "serving": names.of(SERVING)}
            views = {key: self.own(name) for key, name in views.items()}
            self.execute(fill("spark/versions.sql", stored=table, **views))
        cells = (
            ", ".join(f"CAST({DIALECT.literal(row[c])} AS {DIALECT.type(types[c])})" for c in types)
            for row in rows
        )
        self.execute(f"INSERT INTO {table} VALUES {', '.join(f'({row})' for row in cells)}")

    def statements(self, model: Model, names: Names, version: int) -> list[str]:
        """They stage the release, which `probe` then tries and `serve` switches to."""
        self._staged = Writer(Release(model, names, version, self._schema))
        return self._staged.staging()

    def serve(self, names: Names, standings: Sequence[Standing]) -> None:
        if self._staged is None:
            raise DatabaseError("No version is staged. Call falcc_db.deploy.")
        staged, serving = self._staged, self.own(names.of(SERVING))
        self.execute(spark_script.serving_view(self._schema, names))
        ((previous, its_type),) = self.rows(f"SELECT tag, prediction_type FROM {serving}")
        if its_type not in (None, staged.prediction_type):
            if self.functions(names)[names.of("predict")]:
                raise DatabaseError(
                    f"The serving version decides in {its_type}, and this one in "
                    f"{staged.prediction_type}, which Spark cannot switch between in one "
                    f"step. Use another name, or first DROP FUNCTION {names.of('predict')}."
                )
            previous = None
        with translated_errors():
            is_intact = previous and all(
                self.spark.catalog.functionExists(staged.versioned(f, previous)) for f in FORMS
            )
        rows = [astuple(standing) for standing in standings]
        for statement in staged.switching(previous if is_intact else None, rows):
            self.execute(statement)

    def probe(self, rows: pd.DataFrame, names: Names, *, deploying: bool) -> Probed:
        probes = _probes_sql(rows)
        if self._staged is None:
            predict, score = (self.own(names.of(form)) for form in ("predict", "score"))
        else:
            predict, score = map(self._staged.versioned, ("predict", "score"))
        row = "to_variant_object(struct(*))"
        both = f"SELECT {score}({row}) AS scored, {predict}({row}) AS predicted FROM {probes}"
        scored = self.frame(
            "SELECT CAST(scored.falcc_prediction AS STRING) AS falcc_prediction, "
            f"{', '.join(f'scored.{column}' for column in FORMS['score'].outputs[1:])}, "
            f"CAST(predicted AS STRING) AS predicted FROM ({both})"
        )
        predictions = {names.of("predict"): scored.predicted}
        if self._staged is not None:
            query = self._staged.query(probes)
            answers = self.frame(f"SELECT CAST(falcc_prediction AS STRING) AS text FROM ({query})")
            predictions[names.of("query")] = answers.text
        # A JVM that has not warmed up says nothing of the speed.
        return Probed(scored, predictions, rows_per_second=None)


ENGINE = SparkEngine


def _probes_sql(rows: pd.DataFrame) -> str:
    """One constant, so the rows form one partition, keep their order and need no Python worker."""
    texts = [[None, *row] for row in zip(*as_texts(rows), strict=True)] or [[None]] * len(rows)
    columns = [
        f"CAST(texts[{number}] AS {_PROBE_TYPES[dtype.kind]}) AS {DIALECT.identifier(name)}"
        for number, (name, dtype) in enumerate(rows.dtypes.items(), start=1)
    ]
    listed = f"SELECT explode({DIALECT.from_json(texts, 'ARRAY<ARRAY<STRING>>')}) AS texts"
    return f"(SELECT {', '.join(['texts[0] AS falcc_probe', *columns])} FROM ({listed}))"


def _described(name: str, sql_type: str) -> SourceColumn:
    word = re.split(r"\W", sql_type)[0]
    kinds: tuple[Kind, ...] = ("number", "date", "text")
    kind = "boolean" if word == "boolean" else next((k for k in kinds if word in TYPES[k]), None)
    return SourceColumn(name, _TYPE_NAMES.get(word, sql_type.upper()), kind)


@contextmanager
def translated_errors() -> Iterator[None]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (PySparkException, Py4JError) as error:
        # Without the plan or the stack that follows, which would quote the whole model.
        message = re.split(r"\s*SQLSTATE|\n\tat |\n== SQL", str(error))[0]
        raise DatabaseError(message[:2_000]) from error
