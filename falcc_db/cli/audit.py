"""The command audit."""

import datetime
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

import falcc_db
from falcc_db.atomic import require_replaceable
from falcc_db.auditing.reporting import text_tables
from falcc_db.auditing.reporting.hiring import NOTICE, printed_figures
from falcc_db.cli.command import Flag
from falcc_db.cli.connection import connected, db_files, model_options
from falcc_db.cli.flags import flags_of
from falcc_db.cli.sources import settle_sources
from falcc_db.cli.terminal import echo_titled, showing_progress
from falcc_db.errors import OptionError
from falcc_db.options.declaring import Section

FAILED, NOT_CHECKED = 3, 4
"""These are exit statuses. Click gives 1 for an error, and 2 for a wrong command line."""

_PAGE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("source")
@flags_of(falcc_db.audit)
@click.option("--html", cls=Flag, section=Section.FIRST, type=_PAGE, help="Write a report too.")
@click.option(
    "--ll144",
    type=_PAGE,
    help="Write the tables of New York City's Local Law 144 to this HTML file. They are exact.",
)
@click.option(
    "--in-use-since",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="For --ll144, the date from which the tool is used.",
)
@partial(model_options, required=False)
def audit(
    source: str,
    db: str | None,
    ll144: Path | None,
    in_use_since: datetime.datetime | None,
    html: Path | None = None,
    **options: Any,
) -> None:
    """Measure how the groups in SOURCE are treated, overall and among similar people.

    SOURCE is a file, or a table or view in --db. With --decision or --score, no model is needed.
    With --threshold, the exit status is 3 if a group fails, 4 if the rows could not be checked,
    and otherwise 0.
    """
    for path in filter(None, [html, ll144]):
        require_report_path(path, [*(db_files(db) if db else ()), Path(source)])
    if html and ll144 and html.resolve() == ll144.resolve():
        raise OptionError("--html and --ll144 write different pages. Name two files.")
    if in_use_since and not ll144:
        raise OptionError("--in-use-since is for the page that --ll144 writes. Give that too.")
    if db is None and not options.keys() & {"decision", "score"}:
        raise OptionError(
            "Name the column of decisions with --decision, or a model's database with --db."
        )
    with connected(db, "read") if db else nullcontext() as registry, showing_progress():
        if registry:
            settle_sources(registry.engine, options, source)
        found = falcc_db.audit(registry, source, **options)
    if ll144:
        found.save_ll144(ll144, in_use_since and in_use_since.date())
    if html:
        found.save_html(html)
    _echo_audit(found)
    if ll144:
        for title, table in text_tables.hiring_tables(
            printed_figures(found.ll144, found.shown)
        ).items():
            echo_titled(f"Local Law 144: {title}", table)
        click.echo(f"\nThe page has every figure, even of the smallest groups. {NOTICE}")
    if "threshold" in options and found.verdict == "fail":
        raise click.exceptions.Exit(FAILED)
    if "threshold" in options and not found.is_checked:
        click.echo("\nSome group could not be checked, so the exit status is 4.", err=True)
        raise click.exceptions.Exit(NOT_CHECKED)


def require_report_path(path: Path, inputs: Iterable[Path]) -> None:
    # No data goes by this suffix, which also protects the files that a view reads.
    if path.resolve().suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"{path} must end in .html, so that the report replaces no data.")
    require_replaceable(path, inputs)


def _echo_audit(audited: falcc_db.Audit) -> None:
    click.echo(audited)
    found = audited.shown
    rates = f"Rates of {found.label.name} = {found.overall.rate_of.iloc[0]}"
    rates += "" if found.favorable is None else ", the favourable value"
    rates += f", weighted by {found.weight}" if found.weight else ""
    echo_titled(rates, text_tables.rates_table(found.overall))
    echo_titled("Gaps", text_tables.gaps_table(found.gaps))
    echo_titled("Drivers", text_tables.drivers_table(found.drivers, found.attributes))
    echo_titled("Pockets", text_tables.pockets_table(found.pockets))
    if found.score:
        echo_titled(f"Scores in {found.score}", text_tables.scores_table(found.scores))
    echo_titled("Each decision", text_tables.decisions_table(found.decisions))
    echo_titled(
        "The group that fares worst in each region", text_tables.regions_table(found.regions)
    )
    if found.by:
        echo_titled(f"By {found.by}", text_tables.segments_table(found))
    if found.outcome:
        errors = f"Errors against {found.outcome} = {found.good_outcome}"
        echo_titled(errors, text_tables.errors_table(found))
    echo_titled("Bias", text_tables.bias_table(found.bias))
    moved = found.drift[found.drift.verdict != "stable"]
    if found.record and moved.empty:
        click.echo("\nNothing has drifted since training.")
    echo_titled("Drift since training, where not stable", text_tables.drift_table(moved))
