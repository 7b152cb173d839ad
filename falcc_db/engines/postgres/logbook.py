"""The log of decisions in PostgreSQL."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, suppress

from falcc_db.engines.engine import SourceColumn
from falcc_db.engines.logbook import FIRST, FOLLOWS, POSITION, Logbook, Texts
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.engines.postgres.engine import PostgresEngine
from falcc_db.engines.postgres.log_sql import NOW, PostgresLogSql, digest
from falcc_db.engines.postgres.plpgsql import quoted
from falcc_db.errors import DatabaseError
from falcc_sql import fill


class PostgresLogbook(Logbook, PostgresLogSql):
    engine: PostgresEngine
    temporary = "pg_temp"

    def writing(self) -> AbstractContextManager[None]:
        """search_path stays the user's, since their views and triggers may rely on it."""
        # Parallel workers would change the order of the rows.
        return self.engine.changing({"jit": "off", "max_parallel_workers_per_gather": "0"})

    def take_turn(self) -> None:
        self.engine.execute(f"SELECT {self.taking_turns}")

    def load(self, table: str, texts: Texts) -> None:
        with self.engine.cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in texts:
                copy.write_row(row)

    def columns(self) -> list[SourceColumn]:
        """A copy is described, since under REPEATABLE READ the catalog may not show the log yet."""
        if self.engine.columns_of(self.name) is None:
            return []
        with self.staged("falcc__columns", f"TABLE {self.table} LIMIT 0") as copy:
            return self.engine.describe(copy)

    def provide(self, types: Mapping[str, str]) -> None:
        self.engine.execute(f"DO {quoted(self.providing(types))}")
        held = {column.name for column in self.columns()}
        for name, sql_type in types.items():
            if name not in held:
                self.engine.execute(
                    f"ALTER TABLE {self.table} ADD {DIALECT.columns({name: sql_type})}"
                )

    def upgrade(self) -> None:
        """Another role may own the log. Then the next call that logs says what to do."""
        with suppress(DatabaseError), self.engine.conn.transaction():
            self.engine.execute(f"DO {quoted(self.providing(FIRST))}")

    def insert(self, fresh: str, columns: Collection[str], now: str) -> int:
        """The first entry draws the batch's number, and the others copy it. The time is the
        server's, as it is for `falcc_log`."""
        listed, start, added = ", ".join(map(DIALECT.identifier, columns)), -1, 0
        # Someone else may have logged the first entry meanwhile, and then the next one draws.
        while start is not None and not added:
            sql = fill(
                "postgres/batch.sql",
                log=self.table,
                fresh=fresh,
                columns=listed,
                now=NOW,
                digest=digest("fresh", columns, FOLLOWS),
                position=POSITION,
                after=str(start),
            )
            with self.engine.cursor() as cursor:
                ((start, added),) = cursor.execute(sql, prepare=False)
        return added
