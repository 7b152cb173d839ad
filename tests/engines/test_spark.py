"""What Spark's users rely on, beyond the same answers. A deployment is slow, so few are made."""

import re
import sys

import pyarrow as pa
import pytest

import falcc_db
from falcc_db import score
from falcc_db.database.checking import check
from falcc_db.engines.spark.engine import translated_errors
from tests.engines.cases import always, load_loans
from tests.engines.databases import EXPLAINED, POSITION, Spark, assert_answers
from tests.support import ADDED, SCORED, loan_model, require_module

errors = require_module("pyspark.errors")
SparkEngine = require_module("falcc_db.engines.spark.engine").SparkEngine
pytestmark = pytest.mark.xdist_group("spark")
HUGE_METHOD = 8_000
SCORE = f"falcc_score({Spark.ROW})"


@pytest.fixture(scope="module")
def db(cluster):
    """Its model is in a schema that is not the current one."""
    database = Spark(cluster.newSession())
    database.conn.sql("CREATE SCHEMA risk")
    database.frame = load_loans(database)
    falcc_db.deploy(database.conn, loan_model(), schema="spark_catalog.risk")
    return database


def test_a_service_that_rejects_refresh_table_is_read_all_the_same(db, monkeypatch):
    sql = db.conn.sql
    monkeypatch.setattr(db.conn, "sql", lambda text: sql(text.replace("REFRESH", "REJECTED")))
    assert falcc_db.versions(db.conn, schema="risk").serving.tolist() == [True]
    with pytest.raises(falcc_db.DatabaseError, match="PARSE_SYNTAX_ERROR"):
        SparkEngine(db.conn).execute("REFRESH TABLE applicants")


def test_errors_are_translated_with_or_without_py4j(monkeypatch):
    """Spark Connect's client lacks it."""
    of_java = require_module("py4j.protocol").Py4JNetworkError("gone")
    monkeypatch.setitem(sys.modules, "py4j.protocol", None)
    for error in (of_java, errors.PySparkException("gone")):
        with pytest.raises(falcc_db.DatabaseError, match="gone"), translated_errors():
            raise error


def test_a_data_frame_is_scored_and_explained_by_name(db):
    people = db.conn.table("applicants")
    people = people.toDF(*map(str.upper, people.columns)).select(*people.columns[::-1])
    scored = score(people, schema="risk")
    explained = score(scored, reasons=True, schema="risk")
    assert scored.columns == [*people.columns, *SCORED]
    for rows, columns in ((scored, ADDED), (explained, EXPLAINED)):
        answers = rows.select(POSITION, *columns).collect()
        assert_answers(answers, columns, loan_model(), db.frame, "DataFrame")


def test_rows_that_the_driver_holds(db):
    people = db.conn.createDataFrame(pa.table(db.frame.assign(**{POSITION: db.frame.index})))
    query = db.conn.table("risk.falcc_query").first().query
    people.createOrReplaceTempView("held")
    for rows in (score(people, schema="risk"), db.conn.sql(query, {"source": "held"})):
        assert_answers(rows.select(POSITION, *ADDED).collect(), ADDED, loan_model(), db.frame, "")


def test_files_that_an_earlier_session_left_are_named_before_training(spark):
    load_loans(spark)
    folder = spark.conn.catalog.getDatabase(spark.conn.catalog.currentDatabase()).locationUri
    spark.conn.range(1).write.parquet(f"{folder}/falcc__stored")
    with pytest.raises(falcc_db.DatabaseError, match=r"(?s)earlier session.*falcc__stored"):
        falcc_db.train(spark.conn, "applicants", label="no such column", sensitive="sex")


def test_scoring_needs_no_shuffle_and_no_python_and_a_filter_does_not_repeat_it(db, tmp_path):
    db.conn.table("applicants").write.parquet(str(tmp_path / "people"))
    people = db.conn.read.parquet(str(tmp_path / "people"))
    approved = score(people, schema="risk").where("falcc_prediction AND id > 7")
    plans = [
        rows._jdf.queryExecution().executedPlan().toString()
        for rows in (approved, people.selectExpr(f"risk.{SCORE}"))
    ]
    for plan in plans:
        assert not any(word in plan for word in ("Exchange", "Python", "Subquery", "Join"))
    assert "GreaterThan(id,7)" in plans[0]
    assert all(len(line) < 200 for line in plans[0].splitlines() if " Filter " in line)


@pytest.mark.parametrize("reasons", [False, True])
def test_no_generated_method_is_too_large_for_the_jvm_to_compile(db, reasons):
    scored = score(db.conn.table("applicants"), reasons=reasons, schema="risk")
    scored.collect()
    explain = db.conn._jvm.PythonSQLUtils.explainString
    sizes = re.findall(r"maxMethodCodeSize:(\d+)", explain(scored._jdf.queryExecution(), "codegen"))
    assert 0 < max(map(int, sizes)) < HUGE_METHOD / 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("struct(*)", "cannot cast"),
        ("income", "INVALID_VARIANT_CAST"),
        ("to_variant_object(struct(* EXCEPT (income)))", "'income' is missing"),
        ("to_variant_object(struct(* EXCEPT (job), 1234 AS job))", "'job' held text.*BIGINT"),
    ],
)
def test_a_function_refuses_a_row_that_it_cannot_read_by_name(db, row, message):
    with pytest.raises(errors.PySparkException, match=message):
        db.rows(f"SELECT risk.falcc_predict({row}) FROM applicants")


def test_a_data_frame_that_lacks_a_column_or_has_a_wrong_type_is_refused(db):
    people = db.conn.table("applicants")
    with pytest.raises(falcc_db.DataError, match="'income' is missing"):
        score(people.drop("income"), schema="risk")
    with pytest.raises(errors.PySparkException, match=r"'job' held text.*bigint"):
        score(people.withColumn("job", people.id), schema="risk").collect()


def test_only_the_last_statement_of_a_deployment_changes_an_answer(spark, monkeypatch):
    conn, execute = spark.conn, SparkEngine.execute
    query = "SELECT falcc_predict(parse_json('{\"INCOME\": 1}')), version FROM falcc_pool"
    falcc_db.deploy(conn, always(False))
    elsewhere = Spark(conn.newSession())
    elsewhere.conn.sql(f"USE {conn.catalog.currentDatabase()}")
    assert elsewhere.rows(query) == [(False, 1)]

    def failing_at_the_switch(engine, sql):
        if re.match("CREATE OR REPLACE FUNCTION|ALTER VIEW", sql):
            assert spark.rows(query) == [(False, 1)]
        if re.match(r"ALTER VIEW \S+falcc__serving", sql):
            raise ConnectionError
        execute(engine, sql)

    with monkeypatch.context() as patch:
        patch.setattr(SparkEngine, "execute", failing_at_the_switch)
        with pytest.raises(ConnectionError):
            falcc_db.deploy(conn, always(True))
    assert spark.rows(query) == [(False, 1)]
    assert falcc_db.versions(elsewhere.conn).serving.tolist() == [True, False]

    falcc_db.deploy(conn)
    assert spark.rows(query) == [(True, 2)]
    with pytest.raises(errors.PySparkException, match="open a new session"):
        elsewhere.rows(query)
    assert elsewhere.rows("SELECT version FROM falcc_pool") == [(2,)]

    falcc_db.rollback(conn)
    assert spark.rows(query) == elsewhere.rows(query) == [(False, 1)]
    assert falcc_db.versions(conn).rolled_back.tolist() == [False, True]
    history = "SELECT action, version, deployed_by = session_user() FROM falcc_deployments"
    assert elsewhere.rows(history) == [
        ("deploy", 1, True),
        ("deploy", 2, True),
        ("rollback", 1, True),
    ]
    with pytest.raises(falcc_db.DatabaseError, match="none to roll back to"):
        falcc_db.rollback(conn)
    check(conn)
    conn.sql("CREATE OR REPLACE FUNCTION falcc_predict(falcc_variant VARIANT) RETURN TRUE")
    with pytest.raises(falcc_db.DatabaseError, match=r"is damaged \(falcc_predict"):
        check(conn)
