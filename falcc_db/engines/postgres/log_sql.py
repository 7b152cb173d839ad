"""The SQL that logs in PostgreSQL. A batch from Python and the function `falcc_log` share it."""

from collections.abc import Iterable, Mapping

from falcc_db.compiler.tables import Names
from falcc_db.engines.logbook import FIRST, KEY, SPELLED, LogSql, output_types
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.objects import (
    ROW,
    Function,
    Objects,
    revoking_defaults,
    taking_turns,
)
from falcc_db.engines.postgres.plpgsql import quoted
from falcc_db.model.model import Model
from falcc_db.model.reasons import REASON_COLUMNS
from falcc_sql import fill

NOW = "pg_catalog.date_trunc('second', pg_catalog.statement_timestamp() AT TIME ZONE 'UTC')"


def digest(row: str, columns: Iterable[str], follows: str) -> str:
    """A hash of what an entry says, and of the batch of its key's entry before it.

    Writers who cannot see each other compute the same one, so a unique index admits only the first.
    """
    values = ", ".join(DIALECT.field(row, name) for name in columns)
    return f"pg_catalog.hash_record_extended(ROW({values}), COALESCE({follows}, 0))"


def entry_types(model: Model) -> dict[str, str]:
    return FIRST | output_types(model)


class PostgresLogSql(LogSql):
    dialect = DIALECT
    matches = "pg_catalog.textregexeq"
    latest_entries = "postgres/latest_entries.sql"

    def __init__(self, schema: str, names: Names) -> None:
        super().__init__(schema, names)
        self.taking_turns = taking_turns(schema, self.name)

    def providing(self, types: Mapping[str, str]) -> str:
        """A block of PL/pgSQL that makes the log ready, with these columns if it is new."""
        name = DIALECT.text(self.table)
        counter = f"pg_catalog.pg_get_serial_sequence({name}, 'falcc_batch')"
        given = DIALECT.as_text("falcc_text")
        return fill(
            "postgres/provide_log.sql",
            log=self.table,
            log_name=name,
            columns=DIALECT.columns(types),
            counter=counter,
            taking_turns=self.taking_turns,
            private_table=revoking_defaults([name]),
            private_counter=revoking_defaults([counter]),
            key=self.key_function,
            key_signature=DIALECT.text(f"{self.key_function}({DIALECT.text_type})"),
            # A text such as 2026-02-30 00:00:00 only looks like a time.
            key_body=quoted(
                f"BEGIN RETURN {self.rule(given)};\n"
                f"EXCEPTION WHEN data_exception THEN RETURN btrim({given}); END"
            ),
        )

    def function(self, objects: Objects, at_home: str) -> Function:
        """The function `falcc_log`. It leaves search_path alone, for the log's triggers."""
        model = objects.release.model
        columns = [KEY, *output_types(model)]
        values = [f"falcc__new.{name}" for name in columns]
        body = fill(
            "postgres/log.sql",
            returned=objects.returned("log"),
            at_home=at_home,
            providing=self.providing(entry_types(model)),
            keys=", ".join(f"{sql} AS {name}" for name, sql in self.keys("key").items()),
            reasons=", ".join(f"why.{name}" for name in REASON_COLUMNS),
            score=objects.own("score"),
            explain=objects.own("explain"),
            digest=digest("fresh", columns, "logged.falcc_batch"),
            logged=", ".join(f"logged.{name}" for name in entry_types(model)),
            latest=self.beside_latest(f"(SELECT {', '.join(values)}, falcc__new.{SPELLED})"),
            differing=self.differing(columns),
            log=self.table,
            columns=", ".join(columns),
            values=", ".join(values),
            now=NOW,
        )
        return Function(
            "This decides one row, logs it unless that would repeat an entry, and gives the entry.",
            objects.returned("log"),
            # A plan that was made for a short log is kept while the log grows.
            "LANGUAGE plpgsql VOLATILE SET enable_seqscan = off SET jit = off",
            body,
            f"{ROW}, key anycompatible, favorable {DIALECT.text_type} DEFAULT NULL",
            parallel="UNSAFE",
        )

    def _key(self, text: str) -> str:
        return f"{self.key_function}({text})"

    def _as_text(self, value: str, sql_type: str) -> str:
        # JSON writes dates and times alike under every DateStyle.
        return DIALECT.as_text(f"(pg_catalog.to_jsonb({value}) #>> '{{}}')")

    def _parsed(self, text: str, sql_type: str) -> str:
        return DIALECT.cast(text, sql_type)

    def _in_utc(self, instant: str) -> str:
        return f"({instant} AT TIME ZONE 'UTC')"
