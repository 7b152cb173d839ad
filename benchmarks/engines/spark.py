"""The routes in Spark. The baseline is a pandas UDF."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pandas as pd

import falcc_db
from benchmarks.engines import BATCH_ROWS, CORES, Jobs
from falcc_db.engines.spark.dialect import DIALECT
from tests.engines.servers import spark_session

SETTINGS = {
    "spark.driver.memory": "3g",
    "spark.sql.execution.arrow.maxRecordsPerBatch": BATCH_ROWS,
    "spark.executorEnv.OPENBLAS_NUM_THREADS": 1,
}


@contextmanager
def jobs(classifier: falcc_db.FalccClassifier, rows: pd.DataFrame) -> Iterator[Jobs]:
    from pyspark.sql.functions import pandas_udf, struct

    model = classifier.model_
    with spark_session(f"local[{CORES}]", SETTINGS) as session, tempfile.TemporaryDirectory() as at:
        rows.to_parquet(f"{at}/applicants", row_group_size=BATCH_ROWS)
        people = session.read.parquet(f"{at}/applicants")
        people.createOrReplaceTempView("applicants")
        falcc_db.deploy(session, classifier)
        query = session.table("falcc_query").first().query

        @pandas_udf("boolean")
        def in_python(batch: pd.DataFrame) -> pd.Series:
            return pd.Series(model.judge_all(batch).decisions.astype(bool))

        needed = struct(*(DIALECT.identifier(column.name) for column in model.columns))
        variant = "falcc_predict(to_variant_object(struct(*))) AS falcc_prediction"
        routes = {
            "pandas UDF": lambda: people.withColumn("falcc_prediction", in_python(needed)),
            "falcc_db.score": lambda: falcc_db.score(people),
            "falcc_query": lambda: session.sql(query, {"source": "applicants"}),
            "falcc_predict(ROW)": lambda: people.selectExpr(variant),
        }

        def count(decide: Callable[[], Any]) -> int:
            return decide().selectExpr("count_if(falcc_prediction)").first()[0]

        def store(decide: Callable[[], Any]) -> int:
            decide().select("id", "falcc_prediction").write.parquet(f"{at}/stored", "overwrite")
            return count(lambda: session.read.parquet(f"{at}/stored"))

        yield {
            "count": {name: partial(count, decide) for name, decide in routes.items()},
            "store": {name: partial(store, routes[name]) for name in [*routes][:2]},
        }
