"""falcc-db predict"""

import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from glob import iglob
from itertools import islice
from pathlib import Path
from typing import Any, cast

import click

from falcc_db.cli.connection import connected, db_files, db_option, name_option
from falcc_db.cli.sources import echo_notes, file_named, file_options, pop_notation
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry
from falcc_db.display import printable
from falcc_db.engines.duckdb.engine import DuckDBEngine
from falcc_db.engines.engine import Engine
from falcc_db.engines.postgres.engine import PostgresEngine
from falcc_db.files.loading import open_table
from falcc_db.files.postgres import scored_in_postgres
from falcc_db.files.scoring import Result, scored_file, scored_table
from falcc_db.files.writing import keeps_types, require_writable, write_file, write_stream

STATUSES_SHOWN = 3


@click.command()
@click.argument("source")
@db_option
@name_option
@click.option(
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="A .csv, .tsv, .parquet or .xlsx file.  [default: CSV on standard output]",
)
@file_options
def predict(source: str, db: str, name: str, output: Path | None, **options: Any) -> None:
    """Score SOURCE with the serving version.

    SOURCE is a table, a view, or a CSV, TSV, xlsx, JSON Lines or Parquet file. Its rows come out
    in their order, with the columns that falcc_score adds.
    """
    notation, names = pop_notation(options), Names(name)
    output = None if output == Path("-") else output
    with connected(db, "read") as engine:
        registry = Registry(engine, names)
        version = registry.serving().version
        path = file_named(engine, source, notation)
        if output:
            require_writable(output, [*db_files(db), *([path] if path else _behind_views(engine))])
        scoring: AbstractContextManager[Result]
        if path:
            model = registry.load(version).model
            file = open_table(path, notation, [column.name for column in model.columns])
            echo_notes(file)
            scoring = scored_file(file, model, names, version, keep_types=keeps_types(output))
        else:
            scoring = _in_the_database(engine, source, names)
        with scoring as result:
            if output:
                write_file(result, output)
            else:
                write_stream(result, sys.stdout.buffer)
            _echo_outcome(result, version)


def _in_the_database(engine: Engine, table: str, names: Names) -> AbstractContextManager[Result]:
    if isinstance(engine, PostgresEngine):
        return scored_in_postgres(engine, table, names)
    # --db names no other kind of database.
    return scored_table(cast("DuckDBEngine", engine), table, names)


def _behind_views(engine: Engine) -> Iterator[Path]:
    """The files that DuckDB's views name, any of which may be the real input."""
    if isinstance(engine, DuckDBEngine):
        for (sql,) in engine.rows("SELECT sql FROM duckdb_views() WHERE NOT internal"):
            for quote, text in re.findall(r"""(['"])((?:\1\1|(?!\1).)+)\1""", sql):
                if "." in text:
                    yield from map(Path, iglob(text.replace(quote * 2, quote)))  # noqa: PTH207


def _echo_outcome(result: Result, version: int) -> None:
    undecided, neutral = result.remarks(decided=False), result.remarks(decided=True)
    lines = [f"Rows scored with version {version}: {result.count():,}"]
    lines += _tally("Rows with no decision", undecided)
    lines += _tally("Rows decided by the neutral rule", neutral) if neutral else []
    click.echo("\n".join(map(printable, lines)), err=True)


def _tally(title: str, counts: dict[str, int]) -> list[str]:
    statuses = [f"  {n:,} with {status}" for status, n in islice(counts.items(), STATUSES_SHOWN)]
    more = ["  and others, as falcc_status says"] if len(counts) > STATUSES_SHOWN else []
    return [f"{title}: {sum(counts.values()):,}", *statuses, *more]
