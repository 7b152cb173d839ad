"""Score a table in PostgreSQL, and bring the result into DuckDB, which writes every format."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from falcc_db.engines.engine import Engine
from falcc_db.engines.export import SCORED_TABLE, is_of_earlier_scoring
from falcc_db.engines.release import Release
from falcc_db.model.reasons import REASON_COLUMNS

if TYPE_CHECKING:
    from falcc_db.engines.postgres.engine import PostgresEngine

_SHARED_TYPE = re.compile(
    r"bool|int[248]|float[48]|date|timestamp(tz)?|numeric\(([12]?\d|3[0-8]),\d+\)"
)
"""DuckDB knows these by the same names. Any other type comes out as text."""
LONGEST_LINE = 2**26


@contextmanager
def scoring(
    server: Engine, release: Release, source: str, columns: Sequence[str], favorable: str | None
) -> Iterator[str]:
    dialect, readable = server.dialect, server.readable(source)
    # A role may be barred from some columns, such as the sensitive ones, and so from whole rows.
    if readable != server.describe(source):
        source = f"(SELECT {', '.join(dialect.identifier(c.name) for c in readable)} FROM {source})"
    score, explain = (server.own(release.names.of(form)) for form in ("score", "explain"))
    selected = [*(dialect.field("falcc_row", name) for name in columns), "scored.*"]
    rows = f"{source} AS falcc_row, {score}(falcc_row) AS scored"
    if favorable is not None:
        selected += [f"why.{name}" for name in REASON_COLUMNS]
        rows += f", {explain}(falcc_row, {dialect.as_text(dialect.text(favorable))}) AS why"
    yield f"SELECT {', '.join(selected)} FROM {rows}"


def export(
    server: "PostgresEngine", query: str, local: Engine, folder: Path
) -> tuple[Engine, list[str]]:
    path = folder / "scored.csv"
    with server.reading() as cursor, path.open("wb") as file:
        # Parallel workers would change the order of the rows.
        server.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        described = cursor.execute(f"{query} LIMIT 0", prepare=False).description or []
        with cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv)") as copy:
            file.writelines(copy)
    # The table's own names may differ only in case, which DuckDB's cannot.
    aliases = [
        c.name if is_of_earlier_scoring(c.name) else f"c{n}" for n, c in enumerate(described)
    ]
    values = [
        f"{_typed(alias, column.type_display)} AS {alias}"
        for alias, column in zip(aliases, described, strict=True)
    ]
    local.execute(
        f"CREATE TEMP TABLE {SCORED_TABLE} AS SELECT {', '.join(values)} FROM read_csv("
        f"{local.dialect.text(str(path))}, columns = {dict.fromkeys(aliases, 'VARCHAR')}, "
        "auto_detect = false, header = false, quote = '\"', escape = '\"', "
        f"allow_quoted_nulls = false, max_line_size = {LONGEST_LINE})"
    )
    return local, [column.name for column in described]


def _typed(text: str, sql_type: str) -> str:
    if not _SHARED_TYPE.fullmatch(sql_type):
        return text
    value = f"NULLIF({text}, 'NaN')" if sql_type.startswith("numeric") else text
    return f"CAST({value} AS {sql_type})"
