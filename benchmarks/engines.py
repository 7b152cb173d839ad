"""Time scoring inside PostgreSQL and Spark, beside the usual ways to do it from Python.

    python -m benchmarks.engines [postgres] [spark]

Every route starts from the same table and applies the same model, to count the approvals or to
store each decision in a new table. The Python routes read only the columns that the model needs.
"""

import io
import multiprocessing
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from threadpoolctl import threadpool_limits

import falcc_db
from benchmarks.common import best_seconds
from falcc_db.datasets import make_loans
from falcc_db.model.model import Model
from tests.engines.servers import postgres_server, spark_session

CORES = 2
BATCH_ROWS = 65_536
Jobs = dict[str, dict[str, Callable[[], int]]]
"""Each job's routes, of which the first is the baseline. A route gives the number approved."""


def decisions(model: Model, rows: pd.DataFrame) -> Any:
    return model.judge_all(rows).decisions


def pull(url: str, model: Model, store: bool, pages: tuple[int, int]) -> int:
    """One process's share of the table, through COPY and Arrow's parser."""
    import psycopg

    names = ["id"] * store + [column.name for column in model.columns]
    share = "ctid >= '({},0)' AND ctid < '({},0)'".format(*pages)
    query = f"COPY (SELECT {', '.join(names)} FROM applicants WHERE {share}) TO STDOUT (FORMAT csv)"
    text = io.BytesIO()
    with psycopg.connect(url) as conn, threadpool_limits(1):
        # Straight from libpq, since psycopg's own COPY spends a generator on each row.
        conn.pgconn.exec_(query.encode())
        while (line := conn.pgconn.get_copy_data(0))[0] > 0:
            text.write(line[1])
        while conn.pgconn.get_result():
            pass
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.getbuffer()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(auto_dict_encode=True),
        )
        batches = table.combine_chunks().to_batches(BATCH_ROWS)
        decided = np.concatenate([decisions(model, batch.to_pandas()) for batch in batches])
        if store:
            text, answers = io.BytesIO(), pa.table({"id": table["id"], "decision": decided})
            pyarrow.csv.write_csv(answers, text, pyarrow.csv.WriteOptions(include_header=False))
            with conn.cursor().copy("COPY decisions FROM STDIN (FORMAT csv)") as copy:
                copy.write(text.getbuffer())
    return int(decided.sum())


def fetch(conn: Any, model: Model) -> int:
    names = [column.name for column in model.columns]
    rows = conn.execute(f"SELECT {', '.join(names)} FROM applicants", binary=True).fetchall()
    return int(decisions(model, pd.DataFrame(rows, columns=names)).sum())


@contextmanager
def postgres(classifier: falcc_db.FalccClassifier, rows: pd.DataFrame) -> Iterator[Jobs]:
    import psycopg

    with postgres_server() as url_of:
        url, model = url_of("postgres", "postgres"), classifier.model_
        with (
            psycopg.connect(url, autocommit=True) as conn,
            ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool,
        ):

            def ask(sql: str) -> Any:
                return conn.execute(sql).fetchall()[0][0]

            conn.execute(
                "CREATE TABLE applicants (id bigint, sex text, race text, area text, job text, "
                "income float8, debt_ratio float8, years_employed float8)"
            )
            with conn.cursor().copy("COPY applicants FROM STDIN (FORMAT csv)") as copy:
                copy.write(rows.to_csv(index=False, header=False))
            conn.execute("VACUUM ANALYZE applicants")
            conn.execute(f"SET max_parallel_workers_per_gather = {CORES - 1}")
            falcc_db.deploy(conn, classifier)
            step = ask("SELECT relpages FROM pg_class WHERE relname = 'applicants'") // CORES + 1
            shares = [(n * step, (n + 1) * step) for n in range(CORES)]
            count = "SELECT count(*) FROM applicants a"

            def pulled(store: bool) -> int:
                return sum(pool.map(partial(pull, url, model, store), shares))

            def stored(query: str, fill: Callable[[], object] = lambda: None) -> int:
                conn.execute(f"DROP TABLE IF EXISTS decisions; CREATE TABLE decisions AS {query}")
                fill()
                return ask("SELECT count(*) FROM decisions WHERE decision")

            decided = "SELECT id, falcc_predict(a) AS decision FROM applicants a"
            yield {
                "count": {
                    "COPY, Arrow and NumPy": partial(pulled, False),
                    "fetchall and pandas, one process": partial(fetch, conn, model),
                    "falcc_predict": partial(ask, f"{count} WHERE falcc_predict(a)"),
                    "falcc_score": partial(ask, f"{count} WHERE (falcc_score(a)).falcc_prediction"),
                },
                "store": {
                    "COPY, Arrow and NumPy": partial(
                        stored, f"{decided} WITH NO DATA", partial(pulled, True)
                    ),
                    "falcc_predict": partial(stored, decided),
                },
            }


@contextmanager
def spark(classifier: falcc_db.FalccClassifier, rows: pd.DataFrame) -> Iterator[Jobs]:
    from pyspark.sql.functions import pandas_udf, struct

    settings = {
        "spark.driver.memory": "3g",
        "spark.sql.execution.arrow.maxRecordsPerBatch": BATCH_ROWS,
        "spark.executorEnv.OPENBLAS_NUM_THREADS": 1,
    }
    model = classifier.model_
    with spark_session(f"local[{CORES}]", settings) as session, tempfile.TemporaryDirectory() as at:
        rows.to_parquet(f"{at}/applicants.parquet", row_group_size=BATCH_ROWS)
        people = session.read.parquet(at)
        falcc_db.deploy(session, classifier)
        scored = falcc_db.score(people)

        @pandas_udf("boolean")
        def in_python(batch: pd.DataFrame) -> pd.Series:
            return pd.Series(model.judge_all(batch).decisions.astype(bool))

        def count(decided: Any) -> int:
            return decided.toDF("decision").selectExpr("count_if(decision)").first()[0]

        needed = struct(*(column.name for column in model.columns))
        variant = "falcc_predict(to_variant_object(struct(*)))"
        routes = {
            "pandas UDF": lambda: count(people.select(in_python(needed))),
            "falcc_db.score": lambda: count(scored.select("falcc_prediction")),
            "falcc_predict": lambda: count(people.selectExpr(variant)),
        }
        yield {"count": routes}


ENGINES = {"postgres": postgres, "spark": spark}


@click.command()
@click.argument("engines", nargs=-1, type=click.Choice(list(ENGINES)))
@click.option("--rows", default=2_000_000, show_default=True)
@click.option("--skip", multiple=True, metavar="ROUTE", help="Leave a slow route out. Repeatable.")
def main(engines: tuple[str, ...], rows: int, skip: tuple[str, ...]) -> None:
    history = make_loans()
    classifier = falcc_db.FalccClassifier(["sex", "race"], exclude=["id"])
    classifier.fit(history.drop(columns="approved"), history.approved)
    applicants = make_loans(rows, seed=1).drop(columns="approved")
    approved = int(classifier.predict(applicants).sum())

    def checked(route: Callable[[], int]) -> None:
        if (counted := route()) != approved:
            raise click.ClickException(f"A route approved {counted:,}, and Python {approved:,}.")

    for engine in engines or ENGINES:
        with ENGINES[engine](classifier, applicants) as jobs:
            for job, routes in jobs.items():
                timed = {
                    name: best_seconds(partial(checked, r))
                    for name, r in routes.items()
                    if name not in skip
                }
                seconds = pd.Series(timed)
                figures = {
                    "rows a second": (rows / seconds).round(-4).astype(int),
                    "speed-up": (seconds.iloc[0] / seconds).round(2),
                    "minutes per billion": (seconds * 1e9 / rows / 60).round(),
                }
                click.echo(f"{engine}: {job}, {rows:,} rows\n{pd.DataFrame(figures).to_string()}\n")


if __name__ == "__main__":
    main()
