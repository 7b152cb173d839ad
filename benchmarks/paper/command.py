"""The command that plans the experiments, runs what is missing and writes the report."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
from rich.console import Console
from rich.logging import RichHandler
from threadpoolctl import threadpool_limits

from benchmarks.paper import datasets, plots, tables
from benchmarks.paper.experiments.diversity import diversity_jobs
from benchmarks.paper.experiments.online import online_jobs
from benchmarks.paper.experiments.quality import proxy_jobs, quality_jobs
from benchmarks.paper.methods.catalogue import METHODS
from benchmarks.paper.runner import FAILED, Job, Store, run
from benchmarks.paper.tasks import Task, from_table, read_table
from falcc_db.errors import FalccError

EXPERIMENTS = tuple(tables.SECTIONS)
SEEDS, BUDGET = 4, 120.0
QUICK_SEEDS, QUICK_ROWS, QUICK_BUDGET = 1, 2_000, 30.0


@dataclass(frozen=True)
class Plan:
    tasks: Sequence[Task]
    methods: Sequence[str]
    folder: Path | None
    seeds: int
    most_rows: int | None

    def jobs(self, experiment: str) -> Iterator[Job]:
        if experiment == "online":
            return online_jobs(self.most_rows)
        if experiment == "proxies":
            names = (f"implicit{level}" for level in datasets.IMPLICIT_LEVELS)
            levels = (datasets.load(name, self.folder) for name in names)
            return proxy_jobs([t.comparable(self.most_rows) for t in levels if t], self.seeds)
        if experiment == "diversity":
            return diversity_jobs(self.tasks, self.seeds)
        return quality_jobs(self.tasks, self.seeds, {name: METHODS[name] for name in self.methods})


@click.command(context_settings={"show_default": True})
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds the paper's data sets. Without it, only generated data is used.",
)
@click.option("--set", "sets", multiple=True, help="Only this set, such as generated_social25.")
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your own CSV or Parquet file, instead of the paper's sets.",
)
@click.option("--label", help="The column of --file to predict.")
@click.option("--favorable", help="The label value that is good for the person.")
@click.option("--sensitive", multiple=True, help="A sensitive column of --file.")
@click.option("--exclude", multiple=True, help="A column of --file not to learn from.")
@click.option(
    "--experiment",
    "experiments",
    multiple=True,
    type=click.Choice(EXPERIMENTS),
    help="Only this one. The default is all four, or with --file or --set the first two.",
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice(list(METHODS)),
    metavar="NAME",
    help=f"Only this method in the quality experiment: {', '.join(METHODS)}.",
)
@click.option("--redo", multiple=True, metavar="NAME", help="Run this method again.")
@click.option("--quick", is_flag=True, help=f"One split of {QUICK_ROWS:,} rows of each set.")
@click.option("--seeds", type=click.IntRange(1), help=f"Splits of each set.  [default: {SEEDS}]")
@click.option("--rows", type=click.IntRange(1), help="Sample each set down to this many rows.")
@click.option(
    "--budget",
    type=click.FloatRange(0.001, 1e7),
    help=f"CPU seconds for one run.  [default: {BUDGET:g}]",
)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="comparison-results",
    help="The folder for the results. A run resumes from what it holds.",
)
def main(
    *,
    data: Path | None,
    sets: Sequence[str],
    file: Path | None,
    label: str | None,
    favorable: str | None,
    sensitive: Sequence[str],
    exclude: Sequence[str],
    experiments: Sequence[str],
    methods: Sequence[str],
    redo: Sequence[str],
    quick: bool,
    seeds: int | None,
    rows: int | None,
    budget: float | None,
    output: Path,
) -> None:
    """Compare falcc_db with other fairness methods, as section 4 of the FALCC paper does."""
    console = Console(stderr=True)
    _show_only_our_notes(console)
    rows = rows or (QUICK_ROWS if quick else None)
    experiments = experiments or EXPERIMENTS[: 2 if file or sets else None]
    try:
        found = {
            name: datasets.load(name, data) for name in sets or datasets.PAPER_SETS * (not file)
        }
        if file and label and favorable and sensitive:
            table = read_table(file)
            found[file.name] = from_table(file.stem, table, label, sensitive, favorable, exclude)
        elif file or label or favorable or sensitive or exclude:
            raise click.UsageError("Give --file, --label, --favorable and --sensitive together.")
        absent = [name for name, task in found.items() if task is None]
        if len(absent) == len(found):
            files = ", ".join(datasets.SOURCES[name].file for name in absent)
            raise click.UsageError(f"Give --data a folder that holds {files}.")
        tasks = [task.comparable(rows) for task in found.values() if task is not None]
        seeds = seeds or (QUICK_SEEDS if quick else SEEDS)
        plan = Plan(tasks, methods or list(METHODS), data, seeds, rows)
        jobs = [job for experiment in dict.fromkeys(experiments) for job in plan.jobs(experiment)]
        output.mkdir(parents=True, exist_ok=True)
    except (FalccError, OSError) as error:
        raise click.ClickException(str(error)) from error
    if unknown := {*redo}.difference(job.method for job in jobs):
        raise click.UsageError(f"--redo names no method of this run: {', '.join(sorted(unknown))}.")
    if absent:
        console.out(f"Not run, for want of the data: {', '.join(absent)}.")

    store = Store(output / "runs.sqlite")
    store.forget(jobs, redo)
    # Native threads would spend the budget on waiting for each other.
    with threadpool_limits(1), warnings.catch_warnings():
        # The peers run with their published settings, under which many warn about convergence.
        warnings.simplefilter("ignore")
        run(jobs, store, budget or (QUICK_BUDGET if quick else BUDGET), console)
    _publish(store, jobs, absent, output)


def _publish(store: Store, jobs: Sequence[Job], absent: Sequence[str], output: Path) -> None:
    runs = store.table(jobs)
    runs.to_csv(output / "runs.csv", index=False)
    (output / "report.md").write_text(tables.report(runs, absent), encoding="utf-8")
    plots.draw(runs, output)
    click.echo(f"The tables are in {output / 'report.md'}, with the plots beside them.")
    if len(failed := runs.loc[runs["status"] == FAILED, "method"].unique()):
        raise click.ClickException(f"Some runs failed: {', '.join(failed)}. See the errors above.")


def _show_only_our_notes(console: Console) -> None:
    # A handler on the root silences AIF360, which lists there every extra that is not installed.
    logging.basicConfig(handlers=[logging.NullHandler()])
    handler = RichHandler(console=console, show_time=False, show_path=False)
    logging.getLogger(__package__).handlers = [handler]
