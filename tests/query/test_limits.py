"""A model that an engine cannot take is refused by name, and one just short of that runs."""

import re
from dataclasses import replace

import numpy as np
import pytest

import falcc_db
from falcc_db.schema.columns import Column
from falcc_exporters.scorer import OneOf, Scorer, Split
from tests.query.conftest import CHOSEN
from tests.query.large import deep, many, wide
from tests.query.test_query import assert_scores_alike
from tests.sql.test_faults import by_hand
from tests.support import loan_model, with_model


def wordy(letters):
    """Its query has this text twice: as it is, and with its case folded."""
    text = "é" * letters
    model = by_hand(Scorer.of([Split(OneOf("x", (text,)), 1.0, -1.0)])).model_
    return with_model(replace(model, features=(Column("x", "text", categories=(text,)),)))


@pytest.mark.parametrize(
    ("dialect", "build", "size", "message"),
    [
        ("sqlite", wide, 700, "SQLite"),
        ("postgres", wide, 700, "values in one query for PostgreSQL"),
        ("clickhouse", wordy, 70_000, "bytes in one query for ClickHouse"),
        ("mariadb", wordy, 2_000_000, "bytes in one query for MariaDB"),
        ("spark", many, 400, "terms in one query for Spark"),
        ("spark", wide, 340, "values in one query for Spark"),
        ("trino", many, 80, "calls in one expression for Trino"),
        ("trino", wide, 241, "columns in a model for Trino"),
        ("bigquery", wordy, 250_000, "bytes in one query for BigQuery"),
        ("snowflake", wordy, 250_000, "bytes in one query for Snowflake"),
    ],
)
@pytest.mark.thorough
def test_a_model_that_is_too_large_is_refused_by_name(dialect, build, size, message):
    with pytest.raises(falcc_db.LimitError, match=message):
        falcc_db.query(build(size), "t", dialect=dialect)


@pytest.mark.parametrize(
    ("build", "size"), [(deep, 100), *[(many, 60), (wide, 100)] * bool(CHOSEN)]
)
def test_a_large_model_runs_unless_it_is_refused(warehouse, build, size):
    model, random = build(size), np.random.default_rng(0)
    columns = {column.name: random.normal(size=20).tolist() for column in model.model_.columns}
    try:
        assert_scores_alike(warehouse, model, dict.fromkeys(columns, "DOUBLE"), columns)
    except falcc_db.LimitError:
        # Its parser had little room before version 3.46.
        assert (warehouse.dialect, build) == ("sqlite", deep)


def test_the_check_has_as_many_rows_as_the_engine_takes(clickhouse):
    check = falcc_db.query(wide(30), "t", dialect="clickhouse", check=True)
    assert 230_000 < len(check) < 262_144
    assert clickhouse.rows(check) == []
    with pytest.raises(falcc_db.LimitError, match="shortest check for ClickHouse"):
        falcc_db.query(wide(150), "t", dialect="clickhouse", check=True)


@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize(
    "warehouse", [n for n in CHOSEN if "spark" in n] or ["spark"], indirect=True
)
@pytest.mark.parametrize("result", ["falcc_prediction", "falcc_status"])
def test_spark_can_compile_the_query_whichever_result_is_selected(warehouse, result):
    """The JVM interprets a method of over 8,000 bytes, which is some ten times as slow."""
    model = loan_model().model_
    pool = tuple(replace(member, knots=()) for member in model.pool)
    without_probability = with_model(replace(model, levels=(), pool=pool))
    for model in (without_probability, wide(60)):
        cells = (
            f"CAST(nullif(id, 0) AS {'STRING' if c.kind == 'text' else 'DOUBLE'}) AS {c.name}"
            for c in model.model_.columns
        )
        warehouse.run(
            f"CREATE OR REPLACE TEMP VIEW people AS SELECT {', '.join(cells)} FROM range(9)"
        )
        query = falcc_db.query(model, "people", dialect="spark")
        ((plan,),) = warehouse.rows(f"EXPLAIN CODEGEN SELECT {result} FROM ({query})")
        assert max(map(int, re.findall(r"maxMethodCodeSize:(\d+)", plan))) <= 8_000
