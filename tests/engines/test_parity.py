"""Every engine answers as Python does, in every call form."""

import datetime
import subprocess
import sys
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry
from falcc_db.engines.lookup import engine_for
from falcc_db.model.regions import Axis, Regions
from falcc_db.schema.columns import Column
from falcc_db.sources.sampling import pull_table
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, Term
from tests.engines.cases import always, every_type, load_loans, random_case
from tests.engines.databases import ENGINES, POSITION, DuckDB, Spark, assert_answers, spark_sql
from tests.sql.cases import POOLS
from tests.sql.test_faults import by_hand
from tests.support import ADDED, loan_model, with_model

CASES = [("auto", seed) for seed in range(8)] + [(p, 12 + n) for n, p in enumerate([*POOLS][1:])]


def assert_decides_alike(database, model, types, columns):
    frame = database.load("people", types, columns)
    falcc_db.deploy(database.conn, model)
    database.assert_parity(model, "people", frame)
    return model.decide(frame).falcc_prediction.tolist()


@pytest.mark.thorough
def test_training_deploying_and_scoring_with_every_awkward_name_and_value(database):
    case = every_type()
    table, types = case.table, case.table.types | {"label": case.table.label_type}
    database.load("history", types, table.columns | {"label": table.labels})
    model = falcc_db.train(
        database.conn,
        "history",
        label="label",
        **table.roles,
        exclude=[POSITION],
        **case.options,
    )
    assert {column.name for column in model.model_.columns} == set(table.types)
    falcc_db.deploy(database.conn)
    database.assert_parity(model, "people", database.load("people", types, case.applicants))


@pytest.mark.parametrize("engine", ENGINES[1:])
@pytest.mark.parametrize(("pool", "seed"), CASES)
def test_a_model_trained_in_duckdb_on_a_random_table(request, engine, pool, seed):
    """DuckDB itself meets these tables, and more, in tests/sql."""
    database, case = request.getfixturevalue(engine), random_case(pool, seed)
    assert_decides_alike(database, case.model, case.table.types, case.applicants)


def test_products_that_underflow_and_numbers_on_the_edge(database):
    terms = [Term("x", 0.25), Term("x", 1e-30, origin=1e-300)]
    regions = Regions((Axis("x", 0, 1e-3),), ((-1,), (0,)), (10, 10))
    model = by_hand(Scorer.of([], terms), regions, cutoffs=(-1, 0))
    values = [5e-324, 1e-323, 1.5e-323, -5e-324, 1e-300, 0.0, -0.0, -4.0, 3e38, 1e308, np.nan]
    answers = assert_decides_alike(database, model, {"x": "DOUBLE"}, {"x": values})
    assert answers[:3] == [False, False, True]


@pytest.mark.thorough
def test_thousands_of_categories(database):
    jobs = tuple(f"Job \\{number}\"'" for number in range(3000))
    trees = [Split(OneOf("x", jobs[::3]), 1.0, -1.0)]
    model = by_hand(Scorer.of(trees)).model_
    model = with_model(replace(model, features=(Column("x", "text", categories=jobs),)))
    values = [jobs[0], jobs[1], jobs[2997].upper(), "new", None]
    answers = assert_decides_alike(database, model, {"x": "VARCHAR"}, {"x": values})
    assert answers == [True, False, True, False, pd.NA]


@pytest.mark.thorough
def test_1200_stumps_and_30_regions(database):
    names, random = [f"x{number}" for number in range(200)], np.random.default_rng(0)
    stumps = [Split(AtMost(name, random.normal()), random.normal(), 0.0) for name in names * 6]
    regions = Regions((Axis("x0", 0, 10),), tuple((n - 15,) for n in range(30)), (10,) * 30)
    model = by_hand(Scorer.of(stumps), regions, cutoffs=range(-60, 0, 2)).model_
    model = with_model(replace(model, features=tuple(Column(name, "number") for name in names)))
    columns = {name: random.normal(size=30).tolist() for name in names}
    answers = assert_decides_alike(database, model, dict.fromkeys(names, "DOUBLE"), columns)
    assert set(answers) == {False, True}


@pytest.mark.thorough
def test_a_time_with_a_zone_is_an_instant(database):
    noon = datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.UTC)
    model = by_hand(Scorer.of([Split(AtMost("x", 18262.5), -1.0, 1.0)]), kind="date")
    if isinstance(database, Spark):
        types = {"x": "TIMESTAMP_LTZ"}
    else:
        types = {"x": "TIMESTAMPTZ"}
        database.conn.execute("SET TimeZone = 'Asia/Tokyo'")
    values = [noon, noon + datetime.timedelta(microseconds=1)]
    assert assert_decides_alike(database, model, types, {"x": values}) == [False, True]


@pytest.mark.thorough
@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_an_infinite_timestamp_is_infinite_in_python_too(request, engine, conn):
    database = request.getfixturevalue(engine)
    model = by_hand(Scorer.of([Split(AtMost("x", 18262.5), -1.0, 1.0)]), kind="date")
    values = ["infinity", "-infinity", "2020-01-02", None]
    database.load("people", {"x": "TIMESTAMP"}, {"x": values})
    falcc_db.deploy(database.conn, model)
    # psycopg refuses to fetch an infinite timestamp, so the data frame comes from DuckDB.
    for kind in ("TIMESTAMP", "TIMESTAMP_NS"):
        frame = conn.execute(f"SELECT unnest(?::{kind}[]) AS x", [values]).df()
        assert model.decide(frame).falcc_status[:2].tolist() == ["x: infinite"] * 2
        database.assert_parity(model, "people", frame)


@pytest.mark.thorough
@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_a_tables_name_means_what_it_means_in_sql(request, engine):
    database = request.getfixturevalue(engine)
    load_loans(database, 400, "history")
    home = "main" if engine == "duck" else "public"
    database.conn.execute(
        "CREATE SCHEMA models; CREATE SCHEMA prod;"
        "CREATE TABLE prod.history AS SELECT * FROM history LIMIT 300;"
        + ("SET search_path = 'models,prod'" if engine == "duck" else "")
        + ("SET search_path = models, prod, public" if engine == "postgres" else "")
    )
    assert database.rows("SELECT count(*) FROM history") == [(300,)]
    options = {"label": "approved", "sensitive": "sex", "exclude": [POSITION], "n_regions": 1}
    assert falcc_db.train(database.conn, "History", **options).summary_.rows == 300
    for table, people in (("history", 300), (f"{home}.history", 400)):
        assert falcc_db.audit(database.conn, table).rates.people[0] == people


@pytest.mark.thorough
@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_repeated_rollbacks_undo_each_deploy_once(request, engine):
    database = request.getfixturevalue(engine)
    assert [falcc_db.deploy(database.conn, always(a)).version for a in (0, 1, 0)] == [1, 2, 1]
    assert [falcc_db.rollback(database.conn).version for _ in range(2)] == [2, 1]
    with pytest.raises(falcc_db.DatabaseError, match="none to roll back to"):
        falcc_db.rollback(database.conn)
    history = database.rows("SELECT * FROM falcc_deployments ORDER BY deployment")
    assert [f"{action} {version}" for _, action, version, _, _ in history] == [
        *("deploy 1", "deploy 2", "deploy 1", "rollback 2", "rollback 1")
    ]
    *_, when, who = history[-1]
    now = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
    assert datetime.timedelta(0) <= now - when < datetime.timedelta(minutes=10)
    assert who == (None if engine == "duck" else "owner")


@pytest.mark.thorough
def test_an_audit_of_a_stored_version_gives_the_same_figures(database):
    def audited(where):
        registry = Registry(engine_for(where.conn), Names())
        with registry.deployer.transaction():
            registry.add(loan_model().record)
        load_loans(where, 600)
        return falcc_db.audit(where.conn, "applicants", outcome="approved", by="area")

    with duckdb.connect() as other:
        expected, found = audited(DuckDB(other)), audited(database)
    for name in ("rates", "drift", "shares"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))


def test_a_large_table_is_sampled_where_it_is(database):
    load_loans(database, 3000, "history")
    options = falcc_db.FalccClassifier("sex", exclude=["id", POSITION]).checked_options()
    pulled = pull_table(engine_for(database.conn), "history", "approved", options, max_rows=600)
    assert len(pulled.frame) == pytest.approx(600, rel=0.15)
    assert pulled.headcounts.sum() == pytest.approx(3000, rel=0.15)


def printed_script(folder, dialect):
    every_type().model.save(folder / "model.json")
    runner, db = CliRunner(), ["--db", str(folder / "models.duckdb")]
    assert (
        runner.invoke(main, ["deploy", *db, "--model", str(folder / "model.json")]).exit_code == 0
    )
    (folder / "deploy.sql").write_bytes(
        runner.invoke(main, ["sql", *db, "--dialect", dialect]).stdout_bytes
    )
    return folder / "deploy.sql"


@pytest.mark.thorough
def test_a_script_needs_no_driver(tmp_path):
    loan_model().save(tmp_path / "model.json")
    program = (
        "import sys; sys.modules.update(psycopg=None, pyspark=None, py4j=None)\n"
        "import duckdb, falcc_db.cli\n"
        "from falcc_db.database.deployment import script\n"
        "falcc_db.deploy(conn := duckdb.connect(), falcc_db.load('model.json'))\n"
        "print(*('falcc_predict' in script(conn, dialect) for dialect in ('postgres', 'spark')))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "True"]


@pytest.mark.thorough
@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_the_printed_script_runs_on_an_empty_database(request, engine, tmp_path):
    database, case = request.getfixturevalue(engine), every_type()
    database.run_script(printed_script(tmp_path, database.dialect))
    frame = database.load("people", case.table.types, case.applicants)
    database.assert_parity(case.model, "people", frame)


@pytest.mark.xdist_group("spark")
def test_the_printed_script_runs_in_spark_sql(spark, tmp_path):
    case = every_type()
    frame = spark.load("people", case.table.types, case.applicants)
    spark.conn.table("people").write.parquet(str(tmp_path / "people"))
    spark_sql(
        tmp_path,
        printed_script(tmp_path, "spark").read_text(encoding="utf-8"),
        f"CREATE TEMP VIEW people USING parquet OPTIONS (path '{tmp_path}/people');",
        "DECLARE scoring STRING; SET VAR scoring = (SELECT query FROM falcc_query);",
        "EXECUTE IMMEDIATE 'CREATE TEMP VIEW scored AS ' || scoring USING 'people' AS source;",
        f"INSERT OVERWRITE DIRECTORY '{tmp_path}/answers' USING parquet",
        f"SELECT {POSITION}, {', '.join(ADDED)}, falcc_predict({Spark.ROW}) AS p FROM scored;",
    )
    answers = [tuple(row.values()) for row in pq.read_table(tmp_path / "answers").to_pylist()]
    assert_answers(answers, [*ADDED, "falcc_prediction"], case.model, frame, "spark-sql")
