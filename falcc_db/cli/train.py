"""The command `falcc-db train` trains on a table or a file, and stores the model."""

import shlex
from contextlib import nullcontext
from functools import partial
from typing import Any

import click

import falcc_db
from falcc_db.cli.command import Flag
from falcc_db.cli.connection import connected, db_arguments, db_files, model_options
from falcc_db.cli.flags import flags_of
from falcc_db.cli.sources import settle_sources
from falcc_db.cli.terminal import showing_progress
from falcc_db.options.declaring import Section


@click.command()
@click.argument("source")
@partial(model_options, required=False)
@flags_of(falcc_db.train)
@click.option(
    "--dry-run",
    cls=Flag,
    section=Section.FIRST,
    is_flag=True,
    help="Print each column's role and every problem, and train nothing.",
)
def train(source: str, db: str | None, dry_run: bool = False, **options: Any) -> None:
    """Train on SOURCE, and store the model as a new version.

    SOURCE holds past decisions: a table, a view, or a CSV, TSV, xlsx, JSON Lines or Parquet file.
    The model serves once it is deployed.
    """
    sources = [source, *filter(None, [options.get("validation")])]
    if dry_run:
        _show_profile(db, sources, options)
        return
    if db is None:
        raise click.UsageError("Missing option '--db', which names where the model is stored.")
    with connected(db, "write" if "like" in options else "create") as registry:
        settle_sources(registry.engine, options, *sources)
        with showing_progress():
            model = falcc_db.train(registry, source, **options)
        version = falcc_db.versions(registry).version.max()
    deploy = ["falcc-db", "deploy", *db_arguments(db)]
    click.echo(
        f"{model.summary_}\n\nStored as version {version}. To serve it: {shlex.join(deploy)}"
    )


def _show_profile(db: str | None, sources: list[str], options: dict[str, Any]) -> None:
    """A database that training would create is not needed yet."""
    is_there = all(path.exists() for path in db_files(db or ""))
    with (
        connected(db, "read") if db and is_there else nullcontext() as registry,
        showing_progress(),
    ):
        if registry:
            settle_sources(registry.engine, options, *sources)
        profile = falcc_db.dry_run(registry, sources[0], **options)
    click.echo(profile)
    if profile.problems:
        raise click.exceptions.Exit(1)
