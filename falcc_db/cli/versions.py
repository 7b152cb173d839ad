"""The commands deploy, versions, rollback, sql, prune and uninstall."""

from pathlib import Path

import click

import falcc_db
from falcc_db.cli.connection import connected, model_options
from falcc_db.cli.terminal import echo_table, showing_progress
from falcc_db.database.checking import check
from falcc_db.database.deployment import script
from falcc_db.engines.lookup import ENGINES


@click.command()
@model_options
@click.option("--version", type=int, help="A stored version.  [default: the newest]")
@click.option(
    "--model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A model file that was saved from Python.",
)
@click.option("--force", is_flag=True, help="Deploy although the guard objects.")
def deploy(db: str, version: int | None, model: Path | None, force: bool) -> None:
    """Make a version the one that falcc_predict serves.

    The SQL is checked against Python first. If anything fails, nothing changes. A guard stops a
    version that has never served if it would newly read a protected column, lose a monotone
    promise, or change the label or its favourable value.
    """
    loaded = None if model is None else falcc_db.load(model)
    with connected(db, "create" if model else "write") as registry, showing_progress():
        deployment = falcc_db.deploy(registry, loaded, version=version, force=force)
    click.echo(deployment)


@click.command()
@model_options
def versions(db: str) -> None:
    """List the stored versions, and check that the serving one is intact."""
    with connected(db, "read") as registry:
        entries = registry.require_entries()
        listed = falcc_db.versions(registry)
        gains = listed.pop("retraining_adds")
        echo_table(listed)
        for gain, numbers in listed.version.groupby(gains):
            click.echo(f"Retraining version {' or '.join(map(str, numbers))} would add: {gain}.")
        if any(entry.serving for entry in entries):
            check(registry)


@click.command()
@model_options
@click.option("--version", type=int, help="[default: the one that the serving version replaced]")
def rollback(db: str, version: int | None) -> None:
    """Serve an earlier version again."""
    with connected(db, "write") as registry, showing_progress():
        deployment = falcc_db.rollback(registry, version=version)
    click.echo(deployment)


@click.command()
@model_options
@click.option("--dialect", type=click.Choice(list(ENGINES)), default="duckdb", show_default=True)
@click.option("--version", type=int, help="[default: the serving one, or else the newest]")
@click.option(
    "--target-schema",
    metavar="NAME",
    help="Where the script installs the model.  [default: public, or in Spark default]",
)
def sql(db: str, dialect: str, version: int | None, target_schema: str | None) -> None:
    """Print a deployment as a script, to review or to run without Python."""
    with connected(db, "read") as registry:
        text = script(registry, dialect, version=version, target_schema=target_schema)
    # As bytes, so that neither the locale nor a line-end translation changes a text in it.
    click.echo(text.encode(), nl=False)


@click.command()
@model_options
@click.option(
    "--delete",
    type=int,
    multiple=True,
    metavar="N",
    help="Also delete this stored version. Repeatable.",
)
def prune(db: str, delete: tuple[int, ...]) -> None:
    """Drop the functions of the versions that no longer serve.

    Every version that stays stored can still be deployed.
    """
    with connected(db, "write") as registry, showing_progress():
        dropped = falcc_db.prune(registry, delete=delete)
    click.echo(f"Objects dropped: {dropped}")


@click.command()
@model_options
@click.option("--versions", is_flag=True, help="Also delete the stored versions and the history.")
def uninstall(db: str, versions: bool) -> None:
    """Remove a model's functions and tables, so that nothing serves.

    The stored versions stay, and can be deployed again.
    """
    with connected(db, "write") as registry:
        dropped = falcc_db.uninstall(registry, versions=versions)
    click.echo(f"Objects dropped: {dropped}")
