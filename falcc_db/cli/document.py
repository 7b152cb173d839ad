"""The command document."""

from pathlib import Path
from typing import Any

import click

import falcc_db
from falcc_db.cli.audit import require_report_path
from falcc_db.cli.connection import db_files, model_arguments, model_options
from falcc_db.display import printable
from falcc_db.engines.urls import located


@click.command()
@model_options
@click.option("--html", required=True, type=click.Path(path_type=Path), help="The page to write.")
@click.option("--version", type=int, help="[default: the serving one, or else the newest]")
@click.option("--purpose", metavar="TEXT", help="What the model is for.")
@click.option("--owner", metavar="TEXT", help="Who answers for it.")
@click.option("--data", metavar="TEXT", help="Where its training rows came from.")
def document(db: str, html: Path, **options: Any) -> None:
    """Write one page that says what a version is, what it learned from and how it was tested.

    The purpose, owner and data are stored with the version, so give them once for each.
    """
    require_report_path(html, db_files(db))
    falcc_db.document(located(db), html, **model_arguments(), **options)
    click.echo(printable(f"Wrote {html}."))
