"""Time `falcc-db predict` on a CSV beside DuckDB's copy of it: python -m benchmarks.files"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import duckdb

import falcc_db
from falcc_db.datasets import make_loans

MOST_TIMES_A_COPY, MOST_MEGABYTES = 8, 1000
BLOCK = 500_000
# On Linux a child starts with its parent's peak memory, so a small process starts the command.
MEASURING = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e6)
"""


def run(folder: Path, *arguments: str) -> tuple[float, float]:
    """Run Python with the arguments, and return its seconds and its peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-c", MEASURING, sys.executable, *arguments]
    peak = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - started, float(peak)


def prepare(folder: Path, rows: int) -> None:
    """Deploy the default model, and write applicants whose ids and incomes hardly repeat."""
    with duckdb.connect(folder / "loans.duckdb") as conn:
        conn.execute("SET enable_progress_bar = false")
        conn.from_df(make_loans(20_000)).create("history")
        falcc_db.train(conn, "history", label="approved", sensitive="sex", exclude=["id", "race"])
        falcc_db.deploy(conn)
        conn.register("block", make_loans(min(rows, BLOCK), seed=1))
        conn.execute(
            f"COPY (SELECT block.* REPLACE (id + range * {BLOCK} AS id, "
            "round(income + range / 100, 2) AS income) "
            f"FROM range({-(-rows // BLOCK)}), block) TO '{folder / 'applicants.csv'}'"
        )


def require_same_rows(folder: Path) -> None:
    with (folder / "applicants.csv").open("rb") as given, (folder / "scored.csv").open("rb") as got:
        if not all(new.startswith(old[:-1]) for old, new in zip(given, got, strict=True)):
            raise click.ClickException("The scored rows are not the input's rows in their order.")


@click.command()
@click.option("--rows", default=5_000_000, show_default=True, help=f"A multiple of {BLOCK:,}.")
def main(rows: int) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder, rows)
        size = (folder / "applicants.csv").stat().st_size / 1e6
        with duckdb.connect() as conn:
            conn.execute("SET enable_progress_bar = false")
            started = time.perf_counter()
            conn.execute(f"COPY (FROM '{folder}/applicants.csv') TO '{folder}/copy.csv'")
            copying = time.perf_counter() - started
        (folder / "copy.csv").unlink()
        predict = "-m falcc_db predict applicants.csv --db loans.duckdb --output scored.csv"
        seconds, megabytes = run(folder, *predict.split())
        require_same_rows(folder)
        helping = min(run(folder, "-m", "falcc_db", "--help")[0] for _ in range(2))
        importing = min(run(folder, "-c", "import sklearn.ensemble")[0] for _ in range(2))
    click.echo(
        f"{rows:,} rows, {size:,.0f} MB, {os.cpu_count()} cores\n"
        f"DuckDB's copy: {copying:.1f} s\n"
        f"predict: {seconds:.1f} s, which is {seconds / copying:.1f} times the copy "
        f"(at most {MOST_TIMES_A_COPY}), in {megabytes:,.0f} MB (under {MOST_MEGABYTES:,})\n"
        f"--help: {helping:.2f} s, which is {helping / importing:.2f} of importing sklearn.ensemble"
    )


if __name__ == "__main__":
    main()
