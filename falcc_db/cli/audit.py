"""falcc-db audit, compare and view"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

import falcc_db
from falcc_db.auditing import text_tables
from falcc_db.auditing.comparison import compared_versions, count_flips
from falcc_db.auditing.counting import chosen_version
from falcc_db.cli.connection import connected, db_files, db_option, name_option
from falcc_db.cli.sources import file_options, scoring_source
from falcc_db.cli.terminal import echo_table
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry
from falcc_db.display import printable
from falcc_db.engines.duckdb.statistics import CONFIDENCE, EVERYONE, FOUR_FIFTHS
from falcc_db.errors import OptionError
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, Kind, ascii_lower

FAILED, NOT_SHOWN = 3, 4
"""Exit statuses. 1 is an error, and 2 a wrong command line."""
LABEL_KINDS: dict[str, Kind] = {"b": "boolean", "i": "number", "u": "number", "f": "number"}

sensitive_option = click.option(
    "--sensitive",
    multiple=True,
    metavar="COL",
    help="Group people by it. Repeatable.  [default: the model's sensitive columns]",
)
favorable_option = click.option(
    "--favorable", metavar="VALUE", help="The good label value, if training was not told."
)


@click.command()
@click.argument("source")
@db_option
@name_option
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write a report too.")
@click.option("--outcome", metavar="COL", help="True outcomes, for accuracy and error rates.")
@click.option("--decision", metavar="COL", help="Decisions to audit instead of the model's.")
@sensitive_option
@favorable_option
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True),
    help=f"The lowest acceptable impact ratio, such as {FOUR_FIFTHS}. It sets the exit status.",
)
@click.option(
    "--confidence",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=CONFIDENCE,
    show_default=True,
    help="Of the intervals, and of all the verdicts together.",
)
@click.option("--version", type=int, help="[default: the serving one, or else the newest]")
@file_options
def audit(
    source: str,
    db: str,
    name: str,
    html: Path | None,
    outcome: str | None,
    decision: str | None,
    sensitive: Sequence[str],
    favorable: str | None,
    threshold: float | None,
    confidence: float,
    version: int | None,
    **notation: Any,
) -> None:
    """Measure how the groups in SOURCE are treated, overall and in each region.

    SOURCE is a table, a view or a file. With --threshold, the exit status is 0 for a pass, 3 for a
    failure, and 4 if the rows show neither.
    """
    if html:
        _require_report_path(html, [*db_files(db), Path(source)])
    with connected(db, "read") as engine:
        registry = Registry(engine, Names(name))
        version = chosen_version(registry, version)
        model = registry.load(version).model
        columns = _columns_read([model], sensitive, filter(None, [outcome, decision]))
        with scoring_source(registry, [version], source, columns, **notation) as (holder, table):
            found = falcc_db.audit(
                holder,
                table,
                outcome=outcome,
                decision=decision,
                sensitive=sensitive or None,
                favorable=favorable,
                threshold=threshold or FOUR_FIFTHS,
                confidence=confidence,
                name=name,
                version=version,
            )
    if table != source:
        found = replace(found, table=Path(source).name)
    if html:
        found.save_html(html)
    _echo_audit(found)
    if threshold and found.verdict != "pass":
        raise click.exceptions.Exit(FAILED if found.verdict == "fail" else NOT_SHOWN)


@click.command()
@click.argument("source")
@db_option
@name_option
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
        columns = _columns_read([registry.load(each).model for each in (new, old)], sensitive, [])
        with scoring_source(registry, [old, new], source, columns, **notation) as (holder, table):
            held = Registry(holder, registry.names)
            flips = count_flips(held, table, old, new, sensitive or None, favorable, public=True)
    good = flips.favorable_value.iloc[0]
    click.echo(printable(f"From version {old} to {new}: who gains and loses the decision {good}"))
    _echo_table(
        f"By group, leaving out any of under {MIN_PEOPLE} people",
        text_tables.flips_table(flips[flips.region.isna()]).drop(columns="region"),
    )
    by_region = flips[flips.region.notna() & (flips.attribute == EVERYONE)]
    _echo_table(
        "By region", text_tables.flips_table(by_region).drop(columns=["attribute", "group"])
    )


@click.command()
@click.argument("table")
@click.argument("view")
@db_option
@name_option
@click.option("--reasons", is_flag=True, help="Show falcc_explain's columns, not falcc_score's.")
@favorable_option
def view(table: str, view: str, db: str, **options: Any) -> None:
    """Create VIEW, which shows TABLE with its decisions to tools that cannot call macros."""
    with connected(db, "write") as engine:
        falcc_db.create_view(engine, table, view, **options)
    click.echo(printable(f"Created the view {view}."))


def _require_report_path(path: Path, inputs: Iterable[Path]) -> None:
    # No data goes by this suffix, which also protects the files that a view reads.
    if path.resolve().suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"{path} must end in .html, so that the report replaces no data.")
    if path.exists() and any(os.path.exists(i) and path.samefile(i) for i in inputs):  # noqa: PTH110
        raise OptionError(f"The report would replace {path}, which is read. Name another file.")
    if not path.resolve().parent.is_dir():
        raise OptionError(f"There is no folder {path.parent}. Create it, or name another.")


def _columns_read(
    models: Sequence[Model], sensitive: Sequence[str], labelled: Iterable[str]
) -> list[Column]:
    """What a file's columns must be read as. Those in `labelled` hold the label's values."""
    label, wanted = models[0].label, set(map(ascii_lower, sensitive))
    kind = LABEL_KINDS.get(label.classes.dtype.kind, "text")
    values = label.values if kind == "text" else ()
    columns = [
        *(column for model in models for column in model.columns),
        *(c for c in models[0].groups.columns if not wanted or ascii_lower(c.name) in wanted),
        *(Column(name, "text", has_missing=True, sensitive=True) for name in sensitive),
        *(Column(name, kind, has_missing=True, categories=values) for name in labelled),
    ]
    return list({ascii_lower(column.name): column for column in reversed(columns)}.values())


def _echo_audit(audited: falcc_db.Audit) -> None:
    click.echo(audited)
    found = audited.shown
    label, rate_of = found.record.model.label.name, found.overall.rate_of.iloc[0]
    meaning = "" if found.favorable is None else ", the favourable value"
    _echo_table(f"Rates of {label} = {rate_of}{meaning}", text_tables.rates_table(found.overall))
    _echo_table(
        "The group that fares worst in each region", text_tables.regions_table(found.regions)
    )
    if found.outcome:
        _echo_table(f"Errors against {found.outcome}", text_tables.errors_table(found.overall))
    _echo_table("Bias", text_tables.bias_table(found.bias))
    moved = found.drift[found.drift.verdict != "stable"]
    if moved.empty:
        click.echo("\nNothing has drifted since training.")
    _echo_table("Drift since training, where not stable", text_tables.drift_table(moved))


def _echo_table(title: str, table: pd.DataFrame) -> None:
    if not table.empty:
        click.echo(f"\n{printable(title)}\n")
        echo_table(table)
