"""The command `falcc-db train` trains on a table or a file, and stores the model."""

import shlex
from functools import partial
from typing import Any

import click

import falcc_db
from falcc_db.cli.connection import db_arguments, db_files, model_options
from falcc_db.cli.flags import flags_of
from falcc_db.cli.sources import dry_run_flag, reading


@click.command()
@click.argument("source")
@partial(model_options, required=False)
@flags_of(falcc_db.train)
@dry_run_flag
def train(source: str, db: str | None, dry_run: bool = False, **options: Any) -> None:
    """Train on SOURCE, and store the model as a new version.

    SOURCE holds past decisions: a table, a view, or a CSV, TSV, xlsx, JSON Lines or Parquet file.
    The model serves once it is deployed.
    """
    sources = [source, *filter(None, [options.get("validation")])]
    if dry_run:
        # A database that training would create is not needed yet.
        is_there = all(path.exists() for path in db_files(db or ""))
        with reading(db if is_there else None, "read", options, *sources) as registry:
            profile = falcc_db.dry_run(registry, source, **options)
        click.echo(profile)
        raise click.exceptions.Exit(int(bool(profile.problems)))
    if db is None:
        raise click.UsageError("Missing option '--db', which names where the model is stored.")
    with reading(db, "write" if "like" in options else "create", options, *sources) as registry:
        model = falcc_db.train(registry, source, **options)
        version = falcc_db.versions(registry).version.max()
    deploy = ["falcc-db", "deploy", *db_arguments(db)]
    click.echo(
        f"{model.summary_}\n\nStored as version {version}. To serve it: {shlex.join(deploy)}"
    )
