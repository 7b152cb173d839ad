"""The ways to get a decision for every row of the table `applicants` into the table `decisions`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import duckdb
import numpy as np
import onnxruntime
import orbital
import orbital.types
import pandas as pd
import pyarrow as pa
import skl2onnx
import xgboost
from sklearn.cluster import KMeans
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.common import plain_booster
from falcc_db.engines.duckdb.dialect import DuckDBDialect

REGIONS = 16
BATCH_ROWS = 65_536
TREE_COUNTS = (1, 2, 5, 10, 20, 40)
Route = Callable[[], object]


@dataclass
class Job:
    """Outside the database, a locally fair decision is a boosted score and a cut-off per region."""

    conn: duckdb.DuckDBPyConnection
    X: pd.DataFrame
    y: pd.Series
    our_accuracy: float

    def __post_init__(self) -> None:
        text = self.X.select_dtypes(exclude="number")
        self.categories = {name: sorted(text[name].unique()) for name in text}
        self.inputs = self.encode(self.X)
        self.centroids = KMeans(REGIONS, random_state=0).fit(self.inputs).cluster_centers_
        self.cutoffs = np.linspace(0.4, 0.6, REGIONS)
        sql = DuckDBDialect()
        self.encoded = [
            f"({sql.match(sql.identifier(name), values, range(len(values)))})::FLOAT"
            if (values := self.categories.get(name))
            else f"{sql.identifier(name)}::FLOAT"
            for name in self.X
        ]

    def encode(self, rows: pd.DataFrame) -> Any:
        codes = {n: pd.Categorical(rows[n], values).codes for n, values in self.categories.items()}
        return rows.assign(**codes).to_numpy(np.float32)

    def decide(self, inputs: Any, probabilities: Any) -> Any:
        nearest = (inputs @ self.centroids.T - (self.centroids**2).sum(axis=1) / 2).argmax(axis=1)
        return probabilities > self.cutoffs[nearest]

    def store(self, query: str) -> None:
        self.conn.execute(f"CREATE OR REPLACE TEMP TABLE decisions AS {query}")

    def store_array(self, decisions: Any) -> None:
        self.conn.register("computed", pa.table({"decision": decisions}))
        self.store("FROM computed")

    def streamed(self, probabilities: Callable[[Any], Any]) -> Route:
        def route() -> None:
            query = self.conn.sql(f"SELECT {', '.join(self.encoded)} FROM applicants")
            batches = (np.asarray(b.to_tensor()) for b in query.to_arrow_reader(BATCH_ROWS))
            self.store_array(np.concatenate([self.decide(b, probabilities(b)) for b in batches]))

        return route

    def boosted_by_xgboost(self) -> Any:
        trees = xgboost.XGBClassifier(max_depth=4, n_estimators=40, learning_rate=0.2)
        return trees.fit(self.inputs, self.y).get_booster()


def bare_scan(job: Job) -> Route:
    return lambda: job.store("SELECT max(COLUMNS(*)) FROM applicants")


def falcc_predict(job: Job) -> Route:
    return lambda: job.store("SELECT falcc_predict(*) FROM applicants")


def falcc_score(job: Job) -> Route:
    return lambda: job.store("SELECT falcc_prediction FROM falcc_score('applicants')")


def with_pandas(job: Job) -> Route:
    booster = plain_booster().fit(job.inputs, job.y)

    def route() -> None:
        inputs = job.encode(job.conn.table("applicants").df())
        job.store_array(job.decide(inputs, booster.predict_proba(inputs)[:, 1]))

    return route


def with_xgboost(job: Job) -> Route:
    return job.streamed(job.boosted_by_xgboost().inplace_predict)


def with_onnx(job: Job) -> Route:
    booster = GradientBoostingClassifier(n_estimators=40, max_depth=4, learning_rate=0.2)
    booster.fit(job.inputs[:5000], job.y[:5000])
    graph = skl2onnx.to_onnx(booster, job.inputs[:1], options={"zipmap": False})
    runtime = onnxruntime.InferenceSession(graph.SerializeToString())
    return job.streamed(lambda inputs: runtime.run(["probabilities"], {"X": inputs})[0][:, 1])


def with_udf(job: Job) -> Route:
    booster = job.boosted_by_xgboost()
    booster.set_param("nthread", 1)

    def decide(rows: Any) -> Any:
        inputs = np.column_stack([column.to_numpy() for column in rows.flatten()])
        return pa.array(job.decide(inputs, booster.inplace_predict(inputs)))

    row = duckdb.struct_type({f"x{n}": duckdb.dtype("FLOAT") for n in range(len(job.encoded))})
    job.conn.create_function("decide", decide, [row], duckdb.dtype("BOOLEAN"), type="arrow")
    fields = ", ".join(f"x{n} := {value}" for n, value in enumerate(job.encoded))
    return lambda: job.store(f"SELECT decide(struct_pack({fields})) FROM applicants")


def with_orbital(job: Job) -> Route:
    """The fewest trees of depth 4 that are as accurate as our model, with no regard to fairness."""
    inputs = pd.DataFrame(job.inputs.astype(float)).add_prefix("x")
    for count in TREE_COUNTS:
        booster = GradientBoostingClassifier(n_estimators=count, max_depth=4, learning_rate=0.2)
        pipeline = make_pipeline(booster).fit(inputs, job.y)
        if pipeline.score(inputs, job.y) >= job.our_accuracy:
            break
    features = dict.fromkeys(inputs, orbital.types.DoubleColumnType())
    sql = orbital.export_sql("encoded", orbital.parse_pipeline(pipeline, features))
    named = ", ".join(f"{value} AS x{n}" for n, value in enumerate(job.encoded))
    job.conn.execute(f"CREATE TEMP VIEW encoded AS SELECT {named} FROM applicants")
    return lambda: job.store(f"SELECT output_label FROM ({sql})")


ROUTES: dict[str, Callable[[Job], Route]] = {
    "bare scan": bare_scan,
    "falcc_predict(*)": falcc_predict,
    "falcc_score": falcc_score,
    "Arrow + XGBoost": with_xgboost,
    "Arrow + ONNX Runtime": with_onnx,
    "Arrow UDF + XGBoost": with_udf,
    "pandas + scikit-learn": with_pandas,
    "orbital SQL": with_orbital,
}
