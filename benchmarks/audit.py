"""Time the audit and the reasons beside falcc_score: python benchmarks/audit.py

Each query makes all its columns. Rows go into a temporary table, as they would in use.
"""

import os
import time
from collections.abc import Callable

import click
import duckdb

import falcc_db
from falcc_db.datasets import make_loans

LIMITS = {"falcc_audit": 3, "falcc_db.audit": 3, "falcc_explain": 20}
"""How many times as long as falcc_score each may take."""


def measure(conn: duckdb.DuckDBPyConnection, repeats: int) -> dict[str, float]:
    """The best time of each, taken in turns so that a busy moment touches them all alike."""

    def stored(call: str) -> Callable[[], object]:
        return lambda: conn.execute(f"CREATE OR REPLACE TEMP TABLE result AS FROM {call}")

    jobs = {
        "falcc_score": stored("falcc_score('applicants')"),
        "falcc_audit": stored("falcc_audit('applicants', outcome := 'approved')"),
        "falcc_db.audit": lambda: falcc_db.audit(conn, "applicants", outcome="approved"),
        "falcc_explain": stored("falcc_explain('applicants')"),
    }
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(repeats):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


@click.command(help=__doc__)
@click.option("--rows", default=2_000_000, show_default=True)
@click.option("--repeats", default=2, show_default=True)
@click.option("--pool", "pools", multiple=True, default=["auto", "adaboost"], show_default=True)
def main(rows: int, repeats: int, pools: list[str]) -> None:
    conn = duckdb.connect()
    conn.from_df(make_loans(20_000)).create("history")
    conn.from_df(make_loans(rows, seed=1)).create("applicants")
    click.echo(f"{rows:,} rows, DuckDB {duckdb.__version__}, {os.cpu_count()} cores")
    too_slow = []
    for pool in pools:
        options = {"exclude": ["id"], "favorable": True, "pool": pool}
        falcc_db.train(conn, "history", label="approved", sensitive=["sex", "race"], **options)
        falcc_db.deploy(conn)
        seconds = measure(conn, repeats)
        for name, taken in seconds.items():
            ratio = taken / seconds["falcc_score"]
            click.echo(f"{pool:14}{name:16}{taken:6.2f} s{ratio:6.1f} times")
            too_slow += [f"{name} with {pool}"] * (ratio > LIMITS.get(name, 1))
    if too_slow:
        raise click.ClickException(f"Past its limit: {', '.join(too_slow)}")


if __name__ == "__main__":
    main()
