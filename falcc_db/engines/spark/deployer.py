"""Deploying to Spark, which has no transactions, and cannot change a table's rows."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import Any

from falcc_db.compiler.forms import compile_form
from falcc_db.compiler.inputs import ROW
from falcc_db.compiler.outputs import FORMS
from falcc_db.compiler.program import selected
from falcc_db.compiler.tables import COLUMNS
from falcc_db.engines.deployer import Deployer, Standing, TableRows
from falcc_db.engines.layout import OF_RELEASE, Installed
from falcc_db.engines.release import Release
from falcc_db.engines.spark import script as spark_script
from falcc_db.engines.spark.dialect import DIALECT
from falcc_db.engines.spark.engine import SparkEngine
from falcc_db.engines.spark.logbook import SparkLogbook
from falcc_db.engines.spark.probing import probing
from falcc_db.engines.spark.rendering import ACCEPTED, RESULTS, VARIANT, projections
from falcc_db.engines.spark.script import Previous, Writer
from falcc_db.engines.spark.state import (
    HELD,
    NO_RELEASE,
    NOTHING_HELD,
    SERVING,
    STORED,
    Views,
    serving_query,
    stored_columns,
)
from falcc_db.errors import DatabaseError
from falcc_db.schema.reading import find_name


class SparkDeployer(Deployer[SparkEngine]):
    script = staticmethod(spark_script.script)
    logbook = SparkLogbook
    probing = probing

    def statements(self, release: Release) -> list[str]:
        return Writer(release).staging()

    def activate(
        self, release: Release | None, standings: Sequence[Standing], rows: TableRows
    ) -> None:
        self._provide_versions()
        ((tag, decides_in, text),) = self.engine.rows(
            f"SELECT tag, prediction_type, (SELECT held FROM {self.own(HELD)}) "
            f"FROM {self.own(SERVING)}"
        )
        history = {
            "standings": [[int(cell) if cell else None for cell in astuple(s)] for s in standings],
            "deployments": [*json.loads(text or "{}").get("deployments", []), *rows],
        }
        views, held = Views(self.engine.schema, self.names), {tag: text} if tag and text else {}
        if release:
            writer = Writer(release)
            forms = self._still_callable(writer, tag, decides_in)
            statements = writer.switching(Previous(tag, forms, held), history)
        else:
            statements = [
                *views.holding({**held, NO_RELEASE: json.dumps(history)}),
                *views.tables(),
                f"ALTER VIEW {self.own(SERVING)} AS {serving_query(NO_RELEASE, None)}",
                *views.holding({NO_RELEASE: json.dumps(history)}),
            ]
        for statement in statements:
            self.engine.execute(statement)

    def _still_callable(self, writer: Writer, tag: str | None, decides_in: str | None) -> list[str]:
        """The forms for which the serving release has a function that fits the new one's types."""
        if decides_in == writer.prediction_type:
            return [form for form in FORMS if self.engine.has_function(writer.versioned(form, tag))]
        if tag and self.engine.has_function(self.own("predict")):
            raise DatabaseError(
                f"The serving version decides in {decides_in}, and this one in "
                f"{writer.prediction_type}, which Spark cannot switch between in one "
                f"step. Use another name, or first DROP FUNCTION {self.names.of('predict')}."
            )
        return []

    def require_storable(self) -> None:
        super().require_storable()
        self._provide_versions()
        self.engine.provide_table(self.names.of("alternatives"), COLUMNS["alternatives"])

    def scoring(
        self, release: Release, source: str, columns: Sequence[str], favorable: str | None
    ) -> str:
        rows = f"(SELECT {', '.join(map(DIALECT.identifier, columns))} FROM {source})"
        return Writer(release).query(rows, favorable)

    def score_frame(self, release: Release, rows: Any, favorable: str | None) -> Any:
        model, version = release.model, release.version
        for column in model.columns:
            find_name(column.name, rows.columns)
        form, named = FORMS["score" if favorable is None else "explain"], DIALECT.literal(favorable)
        program = compile_form(form, model, DIALECT, version=version, favorable=named)
        made = projections(program, model.columns)
        # The results of an earlier scoring give way to the new ones.
        replaced = re.compile("|".join([*program.results, "falcc__.*"]), re.IGNORECASE)
        rows = rows.drop(*filter(replaced.fullmatch, rows.columns)).alias(ROW)
        rows = rows.selectExpr("*", f"{made.condition} AS {ACCEPTED}").where(ACCEPTED)
        for step in made.steps:
            rows = rows.selectExpr("*", *selected(step, DIALECT))
        return rows.selectExpr("*", made.gathering).select("*", f"{RESULTS}.*").drop(*made.names)

    def is_ours(self, part: str) -> bool | None:
        if part == "versions" and self.engine.has_table(stored := self.own(STORED)):
            self.engine.refresh(stored)
        return super().is_ours(part)

    def _first_parameters(self, functions: Sequence[str]) -> Iterator[tuple[str, str | None]]:
        for name in functions:
            if self.engine.has_function(self.engine.own(name)):
                # Each version of Spark lays out the description in its own way.
                described = str(self.engine.rows(f"DESCRIBE FUNCTION {self.engine.own(name)}"))
                yield name, VARIANT if VARIANT in described else None

    def installed(self) -> list[Installed]:
        listed = str(self.engine.rows(f"SHOW USER FUNCTIONS IN {self.engine.schema}"))
        of_releases = dict.fromkeys(each[0] for each in re.finditer(OF_RELEASE, listed))
        found = []
        for part in (*COLUMNS, "query", HELD, SERVING):
            if self.engine.has_table(view := self.own(part)):
                kind = "TABLE" if part in ("alternatives", "version_notes") else "VIEW"
                definition = str(self.engine.rows(f"SHOW CREATE TABLE {view}"))
                found.append(Installed(part, f"{kind} {view}", definition))
        for part in (*FORMS, *of_releases):
            if self.engine.has_function(function := self.own(part)):
                described = part in FORMS and self.engine.rows(
                    f"DESCRIBE FUNCTION EXTENDED {function}"
                )
                found.append(Installed(part, f"FUNCTION {function}", str(described)))
        if self.engine.has_table(table := self.own(STORED)):
            found.append(Installed(STORED, f"TABLE {table}"))
        return found

    def _provide_versions(self) -> None:
        """Create the view of the versions and what it reads, or bring them up to date."""
        views = Views(self.engine.schema, self.names)
        self.engine.provide_table(self.names.of(STORED), stored_columns())
        held = NOTHING_HELD
        # In format 1, the view of the serving release held all of that as columns.
        if "standings" in (self.engine.columns_of(self.names.of(SERVING)) or ()):
            held = f"SELECT to_json(struct(held.*, standings)) AS held FROM {self.own(SERVING)}"
        for statement in [*views.groundwork(held), *views.versions()]:
            self.engine.execute(statement)

    def append(self, part: str, rows: TableRows) -> None:
        if part != "versions":
            return super().append(part, rows)
        self._provide_versions()
        return self._insert(self.names.of(STORED), stored_columns(), rows)

    def delete(self, part: str, versions: Sequence[int]) -> None:
        """Parquet has no DELETE. If the rewriting fails, the copy still holds the other rows."""
        table, kept = (self.own(p) for p in (STORED if part == "versions" else part, "_kept"))
        among = DIALECT.among("version", versions)
        self.engine.execute(f"CREATE TABLE {kept} AS SELECT * FROM {table} WHERE NOT {among}")
        self.engine.execute(f"INSERT OVERWRITE {table} SELECT * FROM {kept}")
        self.engine.execute(f"DROP TABLE {kept}")


DEPLOYER = SparkDeployer
