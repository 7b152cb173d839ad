"""python -m benchmarks.features --data FOLDER [--rows N]... [--only FEATURE]...

Give the seconds that each feature takes through the command, Python and SQL. A command's time
includes starting Python. The rows are drawn from HMDA, with noise, so that no two are alike.
"""

import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import click
import duckdb
import numpy as np
import pandas as pd

import falcc_db
from benchmarks.common import data_option, read_table

DB = "db.duckdb"
ROLES = "--sensitive race --favorable 0"
RATE = 0.8
"""Few loans are high-priced, so a model left to itself might decline nobody."""
SAMPLE = 10_000
"""Training takes most of the time, so each kind is timed once, and only one on all the rows."""
FEATURES = {
    "train": (f"train t --db {DB} --label label {ROLES} --approval-rate {RATE}", None, None),
    "train on a sample": (
        None,
        lambda c: falcc_db.train(
            c,
            "t",
            label="label",
            sensitive="race",
            favorable=0,
            max_rows=SAMPLE,
            approval_rate=RATE,
        ),
        None,
    ),
    "deploy": (
        f"deploy --db {DB} --version 2",
        lambda c: falcc_db.deploy(c, version=1, force=True),
        None,
    ),
    "predict a table": (
        f"predict t --db {DB} --output scored.parquet",
        lambda c: falcc_db.load_version(c).decide(c.table("t")),
        "FROM falcc_score('t')",
    ),
    "predict a CSV file": (
        f"predict t.csv --db {DB} --output scored.csv",
        lambda c: falcc_db.load_version(c).decide(pd.read_csv("t.csv")),
        "FROM falcc_score('t.csv')",
    ),
    "log decisions": (
        f"predict t --db {DB} --log --key id --output scored.parquet",
        lambda c: falcc_db.log_decisions(c, "t", key="id"),
        None,
    ),
    "explain": (
        None,
        lambda c: falcc_db.explain(falcc_db.load_version(c), c.table("t")),
        "FROM falcc_explain('t')",
    ),
    "audit a model": (
        f"audit t --db {DB}",
        lambda c: falcc_db.audit(c, "t"),
        "FROM falcc_audit('t')",
    ),
    "audit with no model": (
        f"audit t.parquet --decision label {ROLES}",
        lambda _: falcc_db.audit("t.parquet", decision="label", sensitive="race", favorable=0),
        None,
    ),
    "drift": (None, None, "FROM falcc_drift('t')"),  # Elsewhere it is part of the audit.
    "compare": (
        f"compare t --old 1 --new 2 --db {DB}",
        lambda c: falcc_db.compare(c, "t", old=1, new=2),
        None,
    ),
    "document": (f"document --db {DB} --html model.html", falcc_db.document, None),
    "query": (
        f"query t --db {DB} --dialect postgres",
        lambda c: falcc_db.query(falcc_db.load_version(c), "t", dialect="postgres"),
        None,
    ),
    "alternatives on a sample": (f"alternatives t --db {DB} --max-rows {SAMPLE}", None, None),
}
NEEDED = ("train", "train on a sample", "deploy")


def write_rows(data: Path, rows: int) -> None:
    X, y, _ = read_table(data, "hmda")
    table = X.assign(label=y).sample(rows, replace=True, random_state=0, ignore_index=True)
    amounts = [name for name in X.select_dtypes("float") if X[name].nunique() > 100]
    table[amounts] *= np.random.default_rng(0).normal(1, 0.02, (rows, len(amounts)))
    with duckdb.connect(DB) as conn:
        conn.from_df(table.reset_index(names="id")).create("t")
        conn.execute("COPY t TO 't.csv'; COPY t TO 't.parquet'")


def time_feature(feature: str) -> dict[str, float]:
    command, in_python, query = FEATURES[feature]
    seconds, started = {}, time.perf_counter()
    if command:
        words = [sys.executable, "-m", "falcc_db", *shlex.split(command)]
        if (done := subprocess.run(words, capture_output=True, text=True)).returncode:
            raise click.ClickException(f"{command}: {done.stderr}")
        seconds["command"] = time.perf_counter() - started
    in_sql = query and (lambda c: c.execute(f"CREATE TEMP TABLE results AS {query}"))
    for route, work in {"Python": in_python, "SQL": in_sql}.items():
        if work:
            with duckdb.connect(DB) as conn:
                started = time.perf_counter()
                work(conn)
                seconds[route] = time.perf_counter() - started
    return seconds


@click.command(help=__doc__)
@data_option
@click.option("--rows", "sizes", multiple=True, default=[1_000, 1_000_000])
@click.option("--only", multiple=True, type=click.Choice([*FEATURES]))
def main(data: Path, sizes: tuple[int, ...], only: tuple[str, ...]) -> None:
    data, seconds = data.resolve(), {}
    chosen = [each for each in FEATURES if not only or each in (*NEEDED, *only)]
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_rows(data, rows)
            for feature in chosen:
                # A small table holds out too few of the smaller groups for a search.
                if feature.startswith("alternatives") and rows < SAMPLE:
                    continue
                timed = time_feature(feature)
                click.echo(f"{feature}, {rows:,} rows: {timed}", err=True)
                for route, taken in timed.items():
                    seconds.setdefault((f"{rows:,} rows", route), {})[feature] = taken
    click.echo(pd.DataFrame(seconds, chosen).to_string(na_rep="-", float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
