"""python -m benchmarks.decision_log [--entries N]"""

import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import click
import pandas as pd
import psycopg

import falcc_db
from falcc_db.datasets import make_loans
from tests.engines.servers import postgres_server

SCHEMAS = ("empty", "long")
APPLICANTS = """CREATE TABLE applicants (
    id bigint PRIMARY KEY, sex text, race text, area text, job text,
    income float8, debt_ratio float8, years_employed float8
)"""
Route = Callable[[Any, str, int], object]


def by_function(conn: Any, schema: str, key: int) -> object:
    query = f"SELECT {schema}.falcc_log(a, %s::bigint) FROM applicants a WHERE id = 1"
    return conn.execute(query, [key]).fetchall()


def by_batch(conn: Any, schema: str, key: int) -> object:
    conn.execute(f"UPDATE one SET id = {key}")
    return falcc_db.log_decisions(conn, "one", key="id", schema=schema)


def prepare(conn: Any, entries: int) -> None:
    """Deploy one model to both schemas, and fill one log with copies of real entries."""
    history = make_loans().drop(columns="id")
    approved = history.pop("approved")
    model = falcc_db.FalccClassifier(["sex", "race"], favorable=True).fit(history, approved)
    conn.execute(APPLICANTS)
    with conn.cursor().copy("COPY applicants FROM STDIN") as copy:
        for row in make_loans(1_000, seed=1).drop(columns="approved").itertuples(index=False):
            copy.write_row(row)
    conn.execute("CREATE TABLE one AS TABLE applicants LIMIT 1")
    for schema in SCHEMAS:
        conn.execute(f"CREATE SCHEMA {schema}")
        falcc_db.deploy(conn, model, schema=schema)
    falcc_db.log_decisions(conn, "applicants", key="id", schema="long")
    _, *others = (column.name for column in conn.execute("TABLE long.falcc_decisions").description)
    conn.execute(
        f"INSERT INTO long.falcc_decisions SELECT falcc_key::int + 1000 * n, {', '.join(others)} "
        f"FROM long.falcc_decisions, generate_series(1, {entries // 1_000 - 1}) AS n"
    )
    conn.execute("VACUUM ANALYZE")


@click.command()
@click.option("--entries", default=1_500_000, show_default=True, help="In the long log.")
def main(entries: int) -> None:
    """Time the logging of one new row in PostgreSQL, in an empty log and in a long one by turns."""
    routes: dict[str, tuple[Route, int]] = {
        "falcc_log": (by_function, 300),
        "log_decisions": (by_batch, 20),
    }
    keys, medians = itertools.count(entries + 1), {}
    with (
        postgres_server() as url,
        psycopg.connect(url("postgres", "postgres"), autocommit=True) as conn,
    ):
        prepare(conn, entries)
        for name, (route, calls) in routes.items():
            seconds: dict[str, list[float]] = {schema: [] for schema in SCHEMAS}
            for schema in SCHEMAS * calls:
                start = time.perf_counter()
                route(conn, schema, next(keys))
                seconds[schema].append(time.perf_counter() - start)
            medians[name] = {schema: statistics.median(each) for schema, each in seconds.items()}
    figures = 1_000 * pd.DataFrame(medians).T
    figures["ratio"] = figures["long"] / figures["empty"]
    click.echo(f"Median milliseconds for one row, with {entries:,} entries in the long log")
    click.echo(figures.round(2).to_string())


if __name__ == "__main__":
    main()
