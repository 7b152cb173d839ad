"""python -m benchmarks.engines [postgres] [spark] [--data FOLDER] [--job NAME]"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
import pandas as pd

import falcc_db
from benchmarks.common import best_seconds, read_table
from benchmarks.engines import postgres, spark
from falcc_db.datasets import make_loans

ENGINES = {"postgres": (postgres.jobs, 2_000_000), "spark": (spark.jobs, 6_000_000)}
"""With the default number of rows. A Spark job takes longer to start, so it gets more."""
PUBLIC_TABLES = ("credit_card", "adult_sex", "bank")
Case = tuple[str, falcc_db.FalccClassifier, pd.DataFrame]


def cases(data: Path | None, rows: int) -> Iterator[Case]:
    history = make_loans().drop(columns="id")
    approved = history.pop("approved")
    classifier = falcc_db.FalccClassifier(["sex", "race"]).fit(history, approved)
    yield "loans", classifier, make_loans(rows, seed=1).drop(columns="approved")
    for table in PUBLIC_TABLES if data else ():
        X, y, sensitive = read_table(data, table)
        applicants = X.sample(rows, replace=True, random_state=0, ignore_index=True)
        classifier = falcc_db.FalccClassifier(sensitive).fit(X, y.astype(bool))
        yield table, classifier, applicants.reset_index(names="id")


def checked(route: Callable[[], int], approved: int) -> None:
    if (counted := route()) != approved:
        raise click.ClickException(f"A route approved {counted:,}, and Python {approved:,}.")


def report(title: str, rows: int, seconds: pd.Series) -> None:
    figures = {
        "rows a second": (rows / seconds).round(-4).astype(int),
        "speed-up": (seconds.iloc[0] / seconds).round(2),
        "minutes per billion": (seconds * 1e9 / rows / 60).round(),
    }
    click.echo(f"{title}, {rows:,} rows\n{pd.DataFrame(figures).to_string()}\n")


@click.command()
@click.argument("engines", nargs=-1, type=click.Choice(list(ENGINES)))
@click.option("--rows", type=int, help="In place of each engine's default.")
@click.option(
    "--job", "only", type=click.Choice(["count", "status", "store"]), help="Time no other."
)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of public tables, to time three of them as well.",
)
def main(engines: tuple[str, ...], rows: int | None, only: str | None, data: Path | None) -> None:
    """Time every route on generated loan applications."""
    for engine in engines or ENGINES:
        jobs_for, default_rows = ENGINES[engine]
        for table, classifier, applicants in cases(data, rows or default_rows):
            approved = int(classifier.predict(applicants).sum())
            with jobs_for(classifier, applicants) as jobs:
                for job, routes in jobs.items():
                    if only not in (None, job):
                        continue
                    seconds = {
                        name: best_seconds(partial(checked, route, approved))
                        for name, route in routes.items()
                    }
                    report(f"{engine}, {table}: {job}", len(applicants), pd.Series(seconds))


if __name__ == "__main__":
    main()
