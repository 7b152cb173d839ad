"""Deploying to DuckDB, where one transaction replaces the macros and the tables."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager

import duckdb

from falcc_db.engines.deployer import Deployer, Standing, TableRows
from falcc_db.engines.duckdb import script as duckdb_script
from falcc_db.engines.duckdb.dialect import DIALECT
from falcc_db.engines.duckdb.engine import DuckDBEngine
from falcc_db.engines.duckdb.logbook import DuckDBLogbook
from falcc_db.engines.duckdb.probing import probing
from falcc_db.engines.duckdb.views import lasting_name, rebind_views, view_query
from falcc_db.engines.layout import Installed
from falcc_db.engines.logbook import POSITION
from falcc_db.engines.release import Release


class DuckDBDeployer(Deployer[DuckDBEngine]):
    script = staticmethod(duckdb_script.script)
    public_functions = duckdb_script.MACROS
    logbook = DuckDBLogbook
    probing = probing

    def transaction(self) -> AbstractContextManager[None]:
        return self.engine.transaction()

    def statements(self, release: Release) -> list[str]:
        storage = self.engine.about_database("tags").get("storage_version", "")
        # A database in memory has no format. Any other may yet be opened by an older DuckDB.
        found = re.findall(r"\d+", storage or self.engine.rows("SELECT version()")[0][0])
        oldest, schema = (int(found[0]), int(found[1])), self.engine.schema_name
        return duckdb_script.statements(release.model, self.names, release.version, schema, oldest)

    def activate(
        self, release: Release | None, standings: Sequence[Standing], rows: TableRows
    ) -> None:
        super().activate(release, standings, rows)
        if release and duckdb.__version__.startswith("1."):
            rebind_views(self.engine, self.names)

    def scoring(
        self, release: Release, source: str, columns: Sequence[str], favorable: str | None
    ) -> str:
        """The rows are read once, since a view may give others, or another order, each time."""
        kept = [*map(DIALECT.identifier, columns), f"row_number() OVER () AS {POSITION}"]
        steps = f"falcc__numbered AS (SELECT {', '.join(kept)} FROM {source})"
        rows = f"{self.own('score')}('falcc__numbered')"
        if favorable is not None:
            steps += f", falcc__scores AS MATERIALIZED (FROM {rows})"
            rows = f"{self.own('explain')}('falcc__scores', favorable := {DIALECT.text(favorable)})"
        return f"WITH {steps} SELECT * EXCLUDE ({POSITION}) FROM {rows} ORDER BY {POSITION} ASC"

    def create_view(self, release: Release, table: str, view: str, favorable: str | None) -> None:
        engine, found = self.engine, [in_full for _, in_full in self.engine.namesakes(table)]
        query = view_query(engine, self.names, lasting_name(engine, table, found), favorable)
        with self.transaction():
            engine.execute(f"CREATE VIEW {engine.own(view)} AS {query}")

    def installed(self) -> list[Installed]:
        functions = list(map(self.names.of, self.public_functions))
        kinds = dict(self.engine.macros(functions, "function_type"))
        words = {None: "TABLE", "macro": "MACRO", "table_macro": "MACRO TABLE"}
        return [
            Installed(part, f"{words[kinds.get(self.names.of(part))]} {self.own(part)}")
            for part in self.found()
        ]

    def _first_parameters(self, functions: Sequence[str]) -> list[tuple[str, str | None]]:
        return self.engine.macros(functions, "parameters[1]")


DEPLOYER = DuckDBDeployer
