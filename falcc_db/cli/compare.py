"""The commands compare and view."""

from typing import Any

import click

import falcc_db
from falcc_db.cli.connection import connected, model_options
from falcc_db.cli.flags import flags_of
from falcc_db.cli.sources import reading
from falcc_db.display import printable


@click.command()
@click.argument("source")
@model_options
@flags_of(falcc_db.compare)
def compare(source: str, db: str, **options: Any) -> None:
    """Show whose decisions in SOURCE a new version would change, before it is deployed."""
    with reading(db, "read", options, source) as registry:
        compared = falcc_db.compare(registry, source, **options)
    click.echo(compared)


@click.command()
@click.argument("table")
@click.argument("view")
@model_options
@click.option("--reasons", is_flag=True, help="Show falcc_explain's columns, not falcc_score's.")
@click.option(
    "--favorable", metavar="VALUE", help="The good label value, if training was not told."
)
def view(table: str, view: str, db: str, **options: Any) -> None:
    """Create VIEW, which shows TABLE with its decisions to tools that cannot call macros."""
    with connected(db, "write") as registry:
        falcc_db.create_view(registry, table, view, **options)
    click.echo(printable(f"Created the view {view}."))
