"""The command alternatives."""

from typing import Any

import click

import falcc_db
from falcc_db.auditing.reporting.searches import search_findings, search_table
from falcc_db.cli.connection import model_options
from falcc_db.cli.flags import flags_of
from falcc_db.cli.sources import reading
from falcc_db.cli.terminal import echo_table
from falcc_db.display import printable


@click.command()
@click.argument("source")
@model_options
@flags_of(falcc_db.alternatives)
def alternatives(source: str, db: str, **options: Any) -> None:
    """Search for models that are fairer at a comparable cost, and store the result.

    SOURCE holds rows like those that the version was trained on, with their label.
    """
    with reading(db, "write", options, source) as registry:
        found = falcc_db.alternatives(registry, source, **options)
    for finding in search_findings(found):
        click.echo(f"{printable(finding)}\n")
    echo_table(search_table(found))
    click.echo(f"\nStored with version {found.version.iloc[0]}, whose document will show it.")
