"""Score a table in PostgreSQL, and bring the result into DuckDB, which writes every format."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from falcc_db.compiler.tables import Names
from falcc_db.engines.postgres.engine import PostgresEngine
from falcc_db.files.loading import private_engine
from falcc_db.files.scoring import OF_EARLIER_SCORING, SCORED_TABLE, Result

_SHARED_TYPE = re.compile(
    r"bool|int[248]|float[48]|date|timestamp(tz)?|numeric\(([12]?\d|3[0-8]),\d+\)"
)
"""DuckDB knows these by the same names. Any other type comes out as text."""
LONGEST_LINE = 2**26


@contextmanager
def scored_in_postgres(server: PostgresEngine, table: str, names: Names) -> Iterator[Result]:
    source, quote = server.source(table), server.dialect.identifier
    kept = [c.name for c in server.describe(source) if not OF_EARLIER_SCORING.fullmatch(c.name)]
    query = (
        f"SELECT {', '.join([*(f'falcc_row.{quote(name)}' for name in kept), 'scored.*'])} "
        f"FROM {source} AS falcc_row, {server.own(names.of('score'))}(falcc_row) AS scored"
    )
    with tempfile.TemporaryDirectory() as folder, private_engine() as engine:
        path = Path(folder, "scored.csv")
        with server.reading() as cursor, path.open("wb") as file:
            # Parallel workers would change the order of the rows.
            cursor.execute("SET LOCAL max_parallel_workers_per_gather = 0")
            described = cursor.execute(f"{query} LIMIT 0").description or []
            with cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv)") as copy:
                file.writelines(copy)
        # The table's own names may differ only in case, which DuckDB's cannot.
        aliases = [f"c{n}" for n in range(len(kept))] + [c.name for c in described[len(kept) :]]
        values = [
            f"{_typed(alias, column.type_display)} AS {alias}"
            for alias, column in zip(aliases, described, strict=True)
        ]
        engine.execute(
            f"CREATE TEMP TABLE {SCORED_TABLE} AS SELECT {', '.join(values)} FROM read_csv("
            f"{engine.dialect.text(str(path))}, columns = {dict.fromkeys(aliases, 'VARCHAR')}, "
            "auto_detect = false, header = false, quote = '\"', escape = '\"', "
            f"allow_quoted_nulls = false, max_line_size = {LONGEST_LINE})"
        )
        yield Result(engine, SCORED_TABLE, [column.name for column in described])


def _typed(text: str, sql_type: str) -> str:
    if not _SHARED_TYPE.fullmatch(sql_type):
        return text
    value = f"NULLIF({text}, 'NaN')" if sql_type.startswith("numeric") else text
    return f"CAST({value} AS {sql_type})"
