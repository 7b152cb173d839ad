"""falcc-db predict"""

import sys
from itertools import islice
from pathlib import Path
from typing import Any

import click

from falcc_db.cli.command import is_typed
from falcc_db.cli.connection import connected, db_files, model_options
from falcc_db.cli.flags import flags_of
from falcc_db.cli.sources import settle_sources
from falcc_db.cli.terminal import showing_progress
from falcc_db.database.decisions import Log
from falcc_db.database.predicting import predicted
from falcc_db.display import printable
from falcc_db.files.notation import Notation
from falcc_db.files.scoring import Result
from falcc_db.files.writing import keeps_types, require_writable, write_file, write_stream
from falcc_db.sources.source import open_source

STATUSES_SHOWN = 3


@click.command()
@click.argument("source")
@model_options
@click.option(
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="A .csv, .tsv, .parquet or .xlsx file.  [default: CSV on standard output]",
)
@click.option("--log", "logs", is_flag=True, help="First append the decisions to falcc_decisions.")
@click.option("--key", metavar="COL", help="For --log, the column that tells the rows apart.")
@click.option("--inputs", is_flag=True, help="For --log, also store the values that were read.")
@click.option(
    "--only-new", is_flag=True, help="For --log, log and write only the keys that it lacks."
)
@click.option("--favorable", metavar="VALUE", help="For --log, if training was not told.")
@click.option(
    "--allow-drift", is_flag=True, help="Score even if a column seems to have changed its unit."
)
@flags_of(Notation, without=["text"])
def predict(
    source: str, db: str, output: Path | None, logs: bool, allow_drift: bool, **options: Any
) -> None:
    """Score SOURCE with the serving version.

    SOURCE is a table, a view, or a CSV, TSV, xlsx, JSON Lines or Parquet file. It may also be a
    pattern, a folder of Parquet files, or - for standard input. Its rows come out in their order,
    with the columns that falcc_score adds.
    """
    logging = {name: options.pop(name) for name in ("key", "inputs", "only_new", "favorable")}
    if (logs and not logging["key"]) or (not logs and is_typed(*logging)):
        raise click.UsageError(
            "--log needs --key, and --key, --inputs, --only-new and --favorable need --log."
        )
    output = None if output == Path("-") else output
    with connected(db, "write" if logs else "read") as registry:
        engine, release = registry.engine, registry.release()
        paths, notation = settle_sources(engine, options, source), Notation.of(options)
        if output:
            require_writable(output, [*db_files(db), *(paths or engine.files_read())])
        log = Log(registry, **logging, allow_drift=allow_drift) if logs else None
        with open_source(source, engine, notation, [c.name for c in release.model.columns]) as rows:
            with showing_progress():
                rows.tell_notes()
            with predicted(
                registry,
                release,
                rows,
                log,
                keep_types=keeps_types(output),
                allow_drift=allow_drift,
            ) as result:
                _deliver(result, output)


def _deliver(result: Result, output: Path | None) -> None:
    if result.entries is not None:
        click.echo(f"New entries in the log: {result.entries:,}", err=True)
    if output:
        write_file(result, output)
    else:
        write_stream(result, sys.stdout.buffer)
    remarks = sorted(result.statuses.items(), key=lambda item: (-item[1], item[0]))
    undecided, neutral = (
        {status: n for (has_one, status), n in remarks if has_one == decided and status != "ok"}
        for decided in (False, True)
    )
    lines = [f"Rows scored with version {result.version}: {result.rows:,}"]
    lines += _tally("Rows with no decision", undecided)
    lines += _tally("Rows decided by the neutral rule", neutral) if neutral else []
    click.echo("\n".join(map(printable, lines)), err=True)


def _tally(title: str, counts: dict[str, int]) -> list[str]:
    statuses = [f"  {n:,} with {status}" for status, n in islice(counts.items(), STATUSES_SHOWN)]
    more = ["  and others, as falcc_status says"] if len(counts) > STATUSES_SHOWN else []
    return [f"{title}: {sum(counts.values()):,}", *statuses, *more]
