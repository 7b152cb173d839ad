"""The command `falcc-db train` trains on a table or a file, and stores the model."""

import shlex
from typing import Any

import click

import falcc_db
from falcc_db.cli.connection import connected, db_arguments, model_options
from falcc_db.cli.flags import flags_of
from falcc_db.cli.sources import settle_sources
from falcc_db.cli.terminal import showing_progress


@click.command()
@click.argument("source")
@model_options
@flags_of(falcc_db.train)
def train(source: str, db: str, **options: Any) -> None:
    """Train on SOURCE, and store the model as a new version.

    SOURCE holds past decisions: a table, a view, or a CSV, TSV, xlsx, JSON Lines or Parquet file.
    The model serves once it is deployed.
    """
    with connected(db, "create") as registry:
        settle_sources(registry.engine, options, source, *filter(None, [options.get("validation")]))
        with showing_progress():
            model = falcc_db.train(registry, source, **options)
        version = falcc_db.versions(registry).version.max()
    deploy = ["falcc-db", "deploy", *db_arguments(db)]
    click.echo(
        f"{model.summary_}\n\nStored as version {version}. To serve it: {shlex.join(deploy)}"
    )
