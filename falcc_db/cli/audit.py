"""The command audit."""

import datetime
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

import falcc_db
from falcc_db.atomic import require_replaceable
from falcc_db.auditing.reporting.contents import tables
from falcc_db.auditing.reporting.hiring import NOTICE, hiring_tables, printed_figures
from falcc_db.auditing.reporting.impact_findings import why_unchecked
from falcc_db.cli.command import Flag, is_typed
from falcc_db.cli.connection import db_files, model_options
from falcc_db.cli.flags import flags_of
from falcc_db.cli.sources import dry_run_flag, reading
from falcc_db.cli.terminal import echo_titled
from falcc_db.display import printable
from falcc_db.errors import OptionError
from falcc_db.files.writing import require_writable
from falcc_db.options.declaring import Section
from falcc_db.sources.source import paths_named

FAILED, NOT_CHECKED, DEGRADED = 3, 4, 5
"""These are exit statuses. Click gives 1 for an error, and 2 for a wrong command line."""

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("source")
@flags_of(falcc_db.audit)
@click.option("--html", cls=Flag, section=Section.FIRST, type=_FILE, help="Write a report too.")
@dry_run_flag
@click.option("--output", type=_FILE, help="Write the report's tables to this xlsx file.")
@click.option(
    "--review",
    type=_FILE,
    help="Write declined people beside matched approved ones to this CSV or xlsx file. It holds "
    "their rows, and needs --key.",
)
@click.option(
    "--ll144",
    type=_FILE,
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
    output: Path | None,
    review: Path | None,
    ll144: Path | None,
    in_use_since: datetime.datetime | None,
    html: Path | None = None,
    dry_run: bool = False,
    **options: Any,
) -> None:
    """Ask of SOURCE whether there is a gap, whether like people are treated alike, why and where.

    SOURCE is a file, or a table or view in --db. With --decision or --score, no model is needed.

    With --threshold, the exit status is 3 if impact or treatment fails. Otherwise it is 5 if, by
    --outcome, the model has degraded. It is 4 if an attribute has no comparison,
    if the people of unknown group fare far worse than the others, if a group
    would fail once its rows with no decision counted as declined, or if a control may only restate
    the decision. Otherwise it is 0.
    """
    inputs = [*(db_files(db) if db else ()), *paths_named(source)]
    for path in filter(None, [html, ll144]):
        require_report_path(path, inputs)
    for path in filter(None, [output, review]):
        require_writable(path, inputs)
    if output and output.suffix.lower() != ".xlsx":
        raise OptionError(f"{output} must end in .xlsx, since each table gets a sheet.")
    written = [path.resolve() for path in (html, ll144, output, review) if path]
    if len(set(written)) < len(written):
        raise OptionError("Two of the outputs have the same name. Name a file for each.")
    if not (review or is_typed("key")):
        options.pop("key", None)  # A file of options may hold the key for other commands.
    if bool(review) != ("key" in options):
        raise OptionError("--review and --key go together. The key names each file to review.")
    if in_use_since and not ll144:
        raise OptionError("--in-use-since is for the page that --ll144 writes. Give that too.")
    if db is None and not options.keys() & {"decision", "score"}:
        raise OptionError(
            "Name the column of decisions with --decision, or a model's database with --db."
        )
    if dry_run:
        with reading(db, "read", options, source) as registry:
            profile = falcc_db.audit_dry_run(registry, source, **options)
        click.echo(profile)
        return
    with reading(db, "read", options, source) as registry:
        found = falcc_db.audit(registry, source, **options)
    if ll144:
        found.save_ll144(ll144, in_use_since and in_use_since.date())
    if html:
        found.save_html(html)
    if output:
        found.save_xlsx(output)
    if review:
        found.save_review(review)
    click.echo(found)
    for each in tables(found.shown):
        echo_titled(each.title, each.rows)
    if review:
        click.echo(f"\nPairs of files to review: {len(found.review) // 2:,}.")
    if ll144:
        for each in hiring_tables(printed_figures(found.ll144, found.shown)):
            echo_titled(f"Local Law 144: {each.title}", each.rows)
        click.echo(f"\nThe page has every figure, even of the smallest groups. {NOTICE}")
    if "threshold" in options and found.verdict == "fail":
        raise click.exceptions.Exit(FAILED)
    if "threshold" in options and found.is_degraded:
        raise click.exceptions.Exit(DEGRADED)
    if "threshold" in options and not found.is_checked:
        click.echo(f"\n{printable(why_unchecked(found))} So the exit status is 4.", err=True)
        raise click.exceptions.Exit(NOT_CHECKED)


def require_report_path(path: Path, inputs: Iterable[Path]) -> None:
    # No data goes by this suffix, which also protects the files that a view reads.
    if path.resolve().suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"{path} must end in .html, so that the report replaces no data.")
    require_replaceable(path, inputs)
