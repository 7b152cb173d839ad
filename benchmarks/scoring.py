"""Scoring in the database beside the other routes: `python -m benchmarks.scoring`"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
import duckdb
import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import falcc_db
from benchmarks.common import best_seconds, data_option, in_new_process, peak_megabytes, read_table
from benchmarks.routes import ROUTES, Job

TABLES = ("credit_card", "adult_sex", "bank")
OURS = "falcc_predict(*)"


def time_route(route: str, path: Path, data: Path, table: str, accuracy: float) -> dict[str, float]:
    X, y, _ = read_table(data, table)
    # Idle BLAS threads spin against those of the library that scores, and would halve its speed.
    with duckdb.connect() as conn, threadpool_limits(1, "blas"):
        conn.execute(f"ATTACH '{path}' AS stored (READ_ONLY); COPY FROM DATABASE stored TO memory")
        conn.execute("DETACH stored; SET enable_progress_bar = false")
        run = ROUTES[route](Job(conn, X, y, accuracy))
        before = peak_megabytes()
        return {"seconds": best_seconds(run), "added peak MB": peak_megabytes() - before}


def time_table(data: Path, table: str, rows: int) -> pd.DataFrame:
    X, y, sensitive = read_table(data, table)
    model = falcc_db.FalccClassifier(sensitive).fit(X, y)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "benchmark.duckdb"
        with duckdb.connect(path) as conn:
            # In random order, so that neither compression nor branch prediction gets any help.
            conn.from_df(X.sample(rows, replace=True, random_state=0)).create("applicants")
            falcc_db.deploy(conn, model)
        job = (path, data, table, model.score(X, y))
        timed = pd.DataFrame({route: in_new_process(time_route, route, *job) for route in ROUTES}).T
    return timed.assign(**{"times our time": timed.seconds / timed.seconds[OURS]})


def draw(ratios: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(9, 3), layout="constrained")
    colours = ["#1f6fb2" if name.startswith("falcc") else "#a0a6ad" for name in ratios.index]
    for axes, table in zip(figure.subplots(1, len(TABLES), sharey=True), ratios, strict=True):
        axes.bar_label(axes.barh(ratios.index, ratios[table], color=colours), fmt=" {:.1f}")
        axes.set(title=table, xticks=[], xlim=(0, 1.2 * ratios.max(axis=None)))
        axes.yaxis.set_inverted(True)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel(f"Time as a multiple of {OURS}. Shorter is faster.", fontsize="medium")
    figure.savefig(path, dpi=100)


@click.command()
@data_option
@click.option("--rows", default=2_000_000, show_default=True)
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="A PNG to draw.")
def main(data: Path, rows: int, chart: Path | None) -> None:
    """Time every route on the same rows, each in a process of its own."""
    results = pd.concat({table: time_table(data, table, rows) for table in TABLES}, axis="columns")
    for figure in results.columns.unique(level=1):
        click.echo(f"\n{figure}\n{results.xs(figure, axis='columns', level=1).round(2)}")
    if chart:
        draw(results.xs("times our time", axis="columns", level=1), chart)


if __name__ == "__main__":
    main()
