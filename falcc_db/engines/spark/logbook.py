"""The log of decisions in Spark."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from falcc_db.engines.logbook import ZONED, Logbook
from falcc_db.engines.spark.dialect import DIALECT
from falcc_db.engines.spark.engine import SparkEngine


class SparkLogbook(Logbook):
    engine: SparkEngine
    dialect = DIALECT
    matches = "regexp_like"
    # Spark has no transactions, and would move several files into a table one by one.
    as_one_piece = "/*+ REPARTITION(1) */ "

    @contextmanager
    def staged(self, name: str, query: str) -> Iterator[str]:
        """A view is enough, since the entries are the only result that leaves Spark."""
        self.engine.execute(f"CREATE OR REPLACE TEMPORARY VIEW {name} AS {query}")
        try:
            yield name
        finally:
            self.engine.execute(f"DROP VIEW {name}")

    def provide(self, types: Mapping[str, str]) -> None:
        self.engine.provide_table(self.name, types)
        self.engine.refresh(self.table)
        self.engine.execute(
            f"CREATE FUNCTION IF NOT EXISTS {self.key_function}(falcc_text STRING) "
            f"RETURNS STRING RETURN {self.rule('falcc_text')}"
        )

    def _as_text(self, value: str, sql_type: str) -> str:
        # Spark writes an instant in the session's time zone, and does not say which that is.
        if sql_type == ZONED:
            return f"({DIALECT.as_text(self._in_utc(value))} || '+00')"
        return super()._as_text(value, sql_type)

    def _in_utc(self, instant: str) -> str:
        return f"timestampadd(MICROSECOND, unix_micros({instant}), TIMESTAMP_NTZ '1970-01-01')"
