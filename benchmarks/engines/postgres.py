"""The routes in PostgreSQL. The baseline pulls the rows out as fast as we know how."""

import io
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from threadpoolctl import threadpool_limits

import falcc_db
from benchmarks.engines import BATCH_ROWS, CORES, Jobs
from falcc_db.engines.postgres.dialect import DIALECT
from falcc_db.model.model import Model
from tests.engines.servers import postgres_server

TYPES = {"i": "bigint", "f": "float8", "O": "text"}
SUMMARY = (
    "SELECT count(*) FILTER (WHERE falcc_prediction), "
    "count(*) FILTER (WHERE falcc_status = 'ok'), avg(falcc_probability)"
)
"""This needs every row's decision, status and probability. The baseline only decides."""


def listed(names: list[str]) -> str:
    return ", ".join(map(DIALECT.identifier, names))


def decisions(model: Model, rows: pd.DataFrame) -> Any:
    return model.judge_all(rows).decisions


def pull(url: str, model: Model, store: bool, pages: tuple[int, int]) -> int:
    """One process's share of the table, through COPY and Arrow's parser."""
    import psycopg

    names = ["id"] * store + [column.name for column in model.columns]
    share = "ctid >= '({},0)' AND ctid < '({},0)'".format(*pages)
    query = f"COPY (SELECT {listed(names)} FROM applicants WHERE {share}) TO STDOUT (FORMAT csv)"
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
    rows = conn.execute(f"SELECT {listed(names)} FROM applicants", binary=True).fetchall()
    return int(decisions(model, pd.DataFrame(rows, columns=names)).sum())


@contextmanager
def jobs(classifier: falcc_db.FalccClassifier, rows: pd.DataFrame) -> Iterator[Jobs]:
    import psycopg

    with postgres_server() as url_of:
        url, model = url_of("postgres", "postgres"), classifier.model_
        with (
            psycopg.connect(url, autocommit=True) as conn,
            ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool,
        ):

            def ask(sql: str) -> Any:
                return conn.execute(sql).fetchall()[0][0]

            columns = (f"{listed([name])} {TYPES[t.kind]}" for name, t in rows.dtypes.items())
            conn.execute(f"CREATE TABLE applicants ({', '.join(columns)})")
            conn.execute("CREATE VIEW viewed AS TABLE applicants")
            with conn.cursor().copy("COPY applicants FROM STDIN (FORMAT csv)") as copy:
                copy.write(rows.to_csv(index=False, header=False))
            conn.execute("VACUUM ANALYZE applicants")
            conn.execute(f"SET max_parallel_workers_per_gather = {CORES - 1}")
            falcc_db.deploy(conn, classifier)
            falcc_db.create_view(conn, "applicants", "scored")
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
            plain = falcc_db.query(classifier, "applicants", dialect="postgres")
            in_full = {
                "create_view": "scored",
                "the plain query": f"({plain}) AS scored",
                "falcc_score": "applicants a, falcc_score(a)",
            }
            yield {
                "count": {
                    "COPY, Arrow and NumPy": partial(pulled, False),
                    "fetchall and pandas, one process": partial(fetch, conn, model),
                    "falcc_predict": partial(ask, f"{count} WHERE falcc_predict(a)"),
                    "falcc_predict on a view": partial(
                        ask, "SELECT count(*) FROM viewed a WHERE falcc_predict(a)"
                    ),
                },
                "status": {
                    "COPY, Arrow and NumPy": partial(pulled, False),
                    **{name: partial(ask, f"{SUMMARY} FROM {s}") for name, s in in_full.items()},
                },
                "store": {
                    "COPY, Arrow and NumPy": partial(
                        stored, f"{decided} WITH NO DATA", partial(pulled, True)
                    ),
                    "falcc_predict": partial(stored, decided),
                },
            }
