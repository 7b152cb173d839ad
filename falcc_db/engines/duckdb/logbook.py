"""The log of decisions in DuckDB."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pandas as pd

from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.engines.duckdb.engine import DuckDBEngine
from falcc_db.engines.logbook import BATCH, KEY, Logbook, Texts

_TURN = threading.Lock()
"""Only one process can write to a database, and its transactions do not wait for each other."""


class DuckDBLogbook(Logbook):
    engine: DuckDBEngine
    dialect = DIALECT
    matches = "regexp_matches"

    @contextmanager
    def writing(self) -> Iterator[None]:
        with _TURN, self.engine.transaction():
            yield

    def load(self, table: str, texts: Texts) -> None:
        self.engine.insert_frame(table, pd.DataFrame(texts, dtype=object))

    def provide(self, types: Mapping[str, str]) -> None:
        self.engine.provide_table(self.name, types, f", PRIMARY KEY ({KEY}, {BATCH})")
        rule = self.rule(DIALECT.as_text("falcc_text"))
        self.engine.execute(f"CREATE MACRO IF NOT EXISTS {self.key_function}(falcc_text) AS {rule}")

    def _in_utc(self, instant: str) -> str:
        return f"make_timestamp(epoch_us({instant}))"
