"""The commands compare and view."""

from collections.abc import Sequence
from typing import Any

import click

import falcc_db
from falcc_db.auditing.comparison import compared_versions, count_flips
from falcc_db.auditing.reporting import text_tables
from falcc_db.cli.audit import echo_titled, sensitive_option
from falcc_db.cli.audit_source import columns_read
from falcc_db.cli.connection import connected, model_options
from falcc_db.cli.sources import file_options, scoring_source
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry
from falcc_db.display import printable
from falcc_db.engines.duckdb.statistics import EVERYONE
from falcc_db.limits import MIN_PEOPLE
from falcc_db.schema.columns import Column, ascii_lower

favorable_option = click.option(
    "--favorable", metavar="VALUE", help="The good label value, if training was not told."
)


@click.command()
@click.argument("source")
@model_options
@click.option("--old", type=int, metavar="VERSION", help="[default: the serving one]")
@click.option("--new", type=int, metavar="VERSION", help="[default: the newest]")
@sensitive_option
@favorable_option
@file_options
def compare(
    source: str,
    db: str,
    name: str,
    old: int | None,
    new: int | None,
    sensitive: Sequence[str],
    favorable: str | None,
    **notation: Any,
) -> None:
    """Show whose decisions in SOURCE a new version would change, before it is deployed."""
    with connected(db, "read") as engine:
        registry = Registry(engine, Names(name))
        old, new = compared_versions(registry, old, new)
        known = columns_read([registry.load(each).model for each in (new, old)], sensitive)
        known += [Column(each, "text", has_missing=True, sensitive=True) for each in sensitive]
        columns = list({ascii_lower(column.name): column for column in reversed(known)}.values())
        with scoring_source(registry, [old, new], source, columns, **notation) as (holder, table):
            held = Registry(holder, registry.names)
            flips = count_flips(held, table, old, new, sensitive or None, favorable, public=True)
    good = flips.favorable_value.iloc[0]
    click.echo(printable(f"From version {old} to {new}: who gains and loses the decision {good}"))
    echo_titled(
        f"By group, leaving out any of under {MIN_PEOPLE} people",
        text_tables.flips_table(flips[flips.region.isna()]).drop(columns="region"),
    )
    by_region = flips[flips.region.notna() & (flips.attribute == EVERYONE)]
    echo_titled(
        "By region", text_tables.flips_table(by_region).drop(columns=["attribute", "group"])
    )


@click.command()
@click.argument("table")
@click.argument("view")
@model_options
@click.option("--reasons", is_flag=True, help="Show falcc_explain's columns, not falcc_score's.")
@favorable_option
def view(table: str, view: str, db: str, **options: Any) -> None:
    """Create VIEW, which shows TABLE with its decisions to tools that cannot call macros."""
    with connected(db, "write") as engine:
        falcc_db.create_view(engine, table, view, **options)
    click.echo(printable(f"Created the view {view}."))
