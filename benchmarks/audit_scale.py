"""Time and memory of audits with no model, as the rows grow: python -m benchmarks.audit_scale

Each audit runs in a process of its own. A table's connection is limited to 600 MB, which leaves
room for Python within 1 GB. A file is audited by the command, with its own settings.
"""

import contextlib
import io
import os
import tempfile
import time
from pathlib import Path

import click
import duckdb
import numpy as np
import pandas as pd

import falcc_db
from benchmarks.common import in_new_process, peak_megabytes
from falcc_db.cli import main as command
from falcc_db.datasets import make_loans

MOST_MEGABYTES, MOST_GROWTH = 1000, 12
PLAIN = {"decision": "approved", "sensitive": "sex", "favorable": True}
JOBS = {
    "table": PLAIN,
    "table, by month": PLAIN | {"by": "day"},
    "table, with AUC": PLAIN | {"score": "score", "outcome": "repaid"},
    "Parquet file": PLAIN,
}


def create(path: Path, rows: int) -> None:
    """Repeat generated loans, with an id and a score of its own for each row."""
    with duckdb.connect(path, config={"memory_limit": "1GB"}) as conn:
        conn.execute("SET enable_progress_bar = false")
        conn.register("loans", make_loans(100_000))
        conn.execute(
            "CREATE TABLE decisions AS SELECT loans.* REPLACE (id + range * 100000 AS id), "
            "DATE '2025-01-01' + (id % 365)::INTEGER AS day, income + random() AS score, "
            f"debt_ratio < 0.3 AS repaid FROM range({rows // 100_000}), loans"
        )
        conn.table("decisions").to_parquet(str(path.with_suffix(".parquet")))


def measure(path: Path, job: str) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the peak memory in MB."""
    audit, options = falcc_db.audit, JOBS[job]
    started = time.perf_counter(), time.process_time()
    if job.startswith("table"):
        with duckdb.connect(path, config={"memory_limit": "600MB"}) as conn:
            conn.execute("SET enable_progress_bar = false")
            audit(conn, "decisions", **options)
    else:
        flags = [f"--{name}={value}" for name, value in options.items()]
        with contextlib.redirect_stdout(io.StringIO()):
            command(["audit", str(path.with_suffix(".parquet")), *flags], standalone_mode=False)
    return time.perf_counter() - started[0], time.process_time() - started[1], peak_megabytes()


def beside_training() -> tuple[float, float]:
    """The seconds that an audit and training take on 50,000 rows of 20 columns."""
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 11))).add_prefix("x")
    options = {"sensitive": ["sex", "race"], "favorable": True}
    with duckdb.connect() as conn:
        conn.from_df(make_loans(50_000).join(noise)).create("t")
        audit, train, started = falcc_db.audit, falcc_db.train, time.perf_counter()
        audit(conn, "t", decision="approved", **options)
        audited = time.perf_counter()
        train(conn, "t", label="approved", **options)
    return audited - started, time.perf_counter() - audited


@click.command(help=__doc__)
@click.option("--rows", default=20_000_000, show_default=True)
@click.option("--job", "jobs", multiple=True, type=click.Choice(list(JOBS)), default=list(JOBS))
def main(rows: int, jobs: list[str]) -> None:
    click.echo(f"DuckDB {duckdb.__version__}, {os.cpu_count()} cores")
    audited, trained = in_new_process(beside_training)
    click.echo(f"50,000 rows of 20 columns: audit {audited:.1f} s, training {trained:.1f} s")
    missed = ["beside training"] * (audited > trained)
    with tempfile.TemporaryDirectory() as folder:
        paths = {size: Path(folder, f"rows_{size}.duckdb") for size in (rows // 10, rows)}
        for size, path in paths.items():
            in_new_process(create, path, size)
        for job in jobs:
            small, large = (in_new_process(measure, path, job) for path in paths.values())
            growth = large[0] / small[0]
            click.echo(
                f"{job:18}{rows:,} rows: {large[0]:5.1f} s, {large[2]:4.0f} MB, {growth:4.1f} "
                f"times as long as a tenth of them ({large[1] / small[1]:.1f} times the CPU)"
            )
            missed += [job] * (large[2] > MOST_MEGABYTES or growth > MOST_GROWTH)
    if missed:
        raise click.ClickException(f"Past a limit: {', '.join(missed)}")


if __name__ == "__main__":
    main()
