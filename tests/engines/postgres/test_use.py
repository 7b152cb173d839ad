"""What PostgreSQL's users rely on, beyond the same answers."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

import pytest

import falcc_db
from falcc_db.compiler.outputs import FORMS
from falcc_db.database.checking import check
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_exporters.scorer import AtMost, Scorer, Split
from tests.engines.cases import always, load_loans
from tests.engines.databases import EXPLAINED, POSITION, assert_answers
from tests.engines.postgres.support import PREDICTIONS, column, expected
from tests.engines.servers import postgres_programs
from tests.sql.test_faults import by_hand
from tests.support import ADDED, ROOT, loan_model, loans, require_module, with_model

psycopg = require_module("psycopg")


def as_reader(db):
    return psycopg.connect(db.url.replace("owner", "reader"), autocommit=True)


def test_two_deployments_at_once_take_turns(db):
    def deploy(answer):
        with psycopg.connect(db.url) as conn:
            return falcc_db.deploy(conn, always(answer)).version

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(deploy, (False, True))) == [2, 3]
    check(db.conn)


def test_views_and_grants_last_through_deploy_and_rollback(db):
    db.conn.execute(
        "CREATE VIEW scored AS SELECT id, s.*, (SELECT max(version) FROM falcc_pool) AS tables "
        "FROM applicants a, falcc_score(a) s;"
        "REVOKE EXECUTE ON FUNCTION falcc_score, falcc_predict FROM PUBLIC;"
        "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;"
        "GRANT EXECUTE ON FUNCTION falcc_score TO reader;"
        "GRANT SELECT ON scored, applicants, falcc_pool TO reader"
    )
    versions = "SELECT DISTINCT falcc_version, tables, version FROM scored, falcc_pool"
    with as_reader(db) as reader:
        falcc_db.deploy(db.conn, always(True))
        assert reader.execute(versions).fetchall() == [(2, 2, 2)]
        falcc_db.rollback(db.conn)
        assert reader.execute(versions).fetchall() == [(1, 1, 1)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute(PREDICTIONS)


def test_a_label_of_another_type_keeps_grants_and_is_refused_under_a_view(db):
    worded = with_model(replace(always(True).model_, label=Label("y", "VARCHAR", ("no", "yes"))))
    db.conn.execute(
        f"CREATE VIEW decided AS {PREDICTIONS}; GRANT SELECT ON applicants TO reader;"
        "REVOKE EXECUTE ON FUNCTION falcc_score, falcc_predict FROM PUBLIC;"
        "GRANT EXECUTE ON FUNCTION falcc_predict TO reader"
    )
    with pytest.raises(falcc_db.DatabaseError, match=r"(?s)views depend on.*Drop them"):
        falcc_db.deploy(db.conn, worded, force=True)
    assert column(db.conn, "SELECT * FROM decided") == expected(db)
    assert falcc_db.versions(db.conn).version.tolist() == [1]
    db.conn.execute("DROP VIEW decided")
    falcc_db.deploy(db.conn, worded, force=True)
    with as_reader(db) as reader:
        assert set(column(reader, PREDICTIONS)) == {"yes"}
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("SELECT falcc_score(a) FROM applicants a")


def test_a_chosen_schema_and_a_search_path_that_redefines_operators(db):
    db.conn.execute(
        'CREATE SCHEMA "Risk $falcc$"; CREATE SCHEMA odd; CREATE TEMP TABLE text (falcc_pool int);'
        "CREATE FUNCTION odd.never(float8, float8) RETURNS boolean RETURN FALSE;"
        "CREATE OPERATOR odd.<= (LEFTARG = float8, RIGHTARG = float8, FUNCTION = odd.never)"
    )
    model = loan_model(on_unknown="decide")
    for path in ("odd, pg_catalog", "''", "odd, pg_catalog"):
        db.conn.execute(f"SET search_path = {path}")
        falcc_db.deploy(db.conn, model, schema="Risk $falcc$")
        query = 'SELECT "Risk $falcc$".falcc_predict(a) FROM public.applicants a ORDER BY id'
        assert column(db.conn, query) == expected(db, model)
    with pytest.raises(falcc_db.DatabaseError, match="no schema 'nowhere'"):
        falcc_db.deploy(db.conn, model, schema="nowhere")


def test_the_callers_transaction_and_settings_stay_theirs(db):
    with psycopg.connect(db.url, row_factory=psycopg.rows.dict_row) as conn:
        falcc_db.deploy(conn, always(True))
        assert conn.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        conn.execute("DELETE FROM applicants WHERE id > 1")
        settings = conn.execute("SELECT name, setting FROM pg_settings").fetchall()
        falcc_db.deploy(conn, always(False))
        with pytest.raises(falcc_db.DatabaseError, match="no version 9"):
            falcc_db.deploy(conn, version=9)
        assert conn.execute("SELECT name, setting FROM pg_settings").fetchall() == settings
        assert conn.execute(PREDICTIONS).fetchall() == [{"falcc_predict": False}]
        conn.rollback()
    assert column(db.conn, PREDICTIONS) == [True] * 300


def test_nothing_is_said_to_serve_until_it_is_committed(db, caplog):
    with psycopg.connect(db.url) as conn:
        assert "is serving" in str(falcc_db.deploy(conn, always(True)))
        assert not caplog.text
        conn.execute("SELECT 1")
        falcc_db.train(conn, "applicants", label="approved", sensitive="sex", n_regions=1)
        for deployment in (falcc_db.rollback(conn), falcc_db.deploy(conn, always(False))):
            assert not deployment.committed
            assert "will serve once you commit" in str(deployment)
        assert caplog.text.count("lasts only if you commit") == 3
        assert column(db.conn, PREDICTIONS) == [True] * 300
    assert column(db.conn, PREDICTIONS) == [False] * 300


@pytest.mark.parametrize("how", ["renamed", "swapped", "copied"])
def test_a_moved_schema_never_answers_with_another_model(postgres, how):
    conn, approving = postgres.conn, "SELECT DISTINCT {}.falcc_predict(a) FROM applicants a"
    load_loans(postgres, 10)
    conn.execute("CREATE SCHEMA staging")
    falcc_db.deploy(conn, always(False), schema="staging")
    if how == "swapped":
        conn.execute("CREATE SCHEMA prod")
        falcc_db.deploy(conn, always(False), schema="prod")
        falcc_db.deploy(conn, always(True), schema="prod")
        conn.execute("ALTER SCHEMA prod RENAME TO was_prod")
    dump = [postgres_programs() / "pg_dump", "--inserts", "--schema=staging", postgres.url]
    copy = subprocess.check_output(dump, text=True) if how == "copied" else None
    conn.execute("ALTER SCHEMA staging RENAME TO prod")
    if how == "swapped":
        conn.execute("ALTER SCHEMA was_prod RENAME TO staging")
    else:
        conn.execute(re.sub(r"(?m)^\\.*", "", copy or "CREATE SCHEMA staging") + "; RESET ALL")
        falcc_db.deploy(conn, always(True), schema="staging")
        assert column(conn, approving.format("staging")) == [True]
    with pytest.raises(psycopg.Error, match='schema "staging", and has been moved'):
        conn.execute(approving.format("prod"))
    for form in FORMS:
        with pytest.raises(psycopg.Error, match=r"has been moved|return type mismatch"):
            conn.execute(approving.format("prod").replace("predict", form))
    falcc_db.deploy(conn, schema="prod")
    assert column(conn, approving.format("prod")) == [False]


@pytest.mark.parametrize(
    ("encoding", "client", "fix"),
    [
        ("SQL_ASCII", "auto", "ENCODING 'UTF8'"),
        ("SQL_ASCII", "UTF8", "ENCODING 'UTF8'"),
        ("UTF8", "SQL_ASCII", "client_encoding='UTF8'"),
    ],
)
def test_the_encoding_sql_ascii_is_named(server, encoding, client, fix):
    with psycopg.connect(server("postgres", "postgres"), autocommit=True) as admin:
        admin.execute("DROP DATABASE IF EXISTS encoded")
        admin.execute(f"CREATE DATABASE encoded ENCODING '{encoding}' TEMPLATE template0")
    with (
        psycopg.connect(server("postgres", "encoded"), client_encoding=client) as conn,
        pytest.raises(falcc_db.DatabaseError, match=f"encoding SQL_ASCII.*{fix}"),
    ):
        falcc_db.deploy(conn, always(True))


@pytest.mark.parametrize("part", ["score", "explain", "route"])
def test_a_function_that_answers_garbage_is_noticed(db, part):
    ((name, arguments, returned),) = db.rows(
        "SELECT proname, pg_get_function_arguments(oid), prorettype::regtype::text FROM pg_proc "
        f"WHERE proname ~ '^falcc__{part}_1_'"
    )
    db.conn.execute(
        f"CREATE OR REPLACE FUNCTION {name}({arguments}) RETURNS {returned} "
        f"LANGUAGE sql AS 'SELECT NULL::{returned}'"
    )
    with pytest.raises(falcc_db.DatabaseError, match=r"is damaged.*as Python does"):
        check(db.conn)


def test_a_database_that_publishes_every_table(postgres, server):
    with psycopg.connect(server("postgres", "postgres"), autocommit=True) as admin:
        admin.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        try:
            assert [falcc_db.deploy(postgres.conn, always(a)).version for a in (0, 1)] == [1, 2]
        finally:
            admin.execute("DROP PUBLICATION everything")


def test_a_table_or_function_of_the_users_is_left_alone(postgres):
    postgres.conn.execute(
        "CREATE TABLE falcc_pool AS SELECT 1 AS lanes;"
        "CREATE FUNCTION falcc_score(goals int) RETURNS int RETURN goals"
    )
    with pytest.raises(falcc_db.DatabaseError, match="falcc_pool, falcc_score already exists"):
        falcc_db.deploy(postgres.conn, loan_model())
    assert postgres.rows("SELECT falcc_score(lanes) FROM falcc_pool") == [(1,)]


@pytest.mark.parametrize("function", ["falcc_predict", "falcc_score", "falcc_explain"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("DROP income", 'no field "income"'),
        ("ALTER income TYPE text", "'income' held numbers.*Cast.*text"),
        ("ALTER job TYPE int USING 1234", "'job' held text.*Cast.*integer"),
    ],
)
def test_a_missing_column_or_a_wrong_type_is_named(db, function, change, message):
    db.conn.execute(f"ALTER TABLE applicants {change}")
    with pytest.raises(psycopg.Error, match=message):
        db.rows(f"SELECT {function}(a) FROM applicants a")


def test_a_changed_copy_of_a_tables_row(db):
    query = "SELECT falcc_predict(jsonb_populate_record(a, %s)) FROM applicants a ORDER BY id"
    for income in (50_000, 9_000.5):
        answers = db.conn.execute(query, [f'{{"income": {income}}}']).fetchall()
        assert [a for (a,) in answers] == loan_model().predict(
            db.frame.assign(income=income)
        ).tolist()


def test_a_subquery_binds_by_name_and_an_unnamed_row_is_refused(db):
    columns = "race::char(9), sex, area, years_employed, job, debt_ratio::numeric, income, id"
    query = f"SELECT falcc_predict(a) FROM (SELECT {columns} FROM applicants) a ORDER BY id"
    assert column(db.conn, query) == expected(db)
    with pytest.raises(psycopg.Error, match="has no field"):
        db.rows("SELECT falcc_predict(ROW('nurse'::text, 1.0, 0.1, 9.0, 'F'::text, 'White'::text))")


@pytest.mark.parametrize("on_unknown", ["abstain", "decide"])
@pytest.mark.parametrize("source", ["applicants", "(TABLE applicants)"])
def test_the_missing_row_of_an_outer_join_is_a_row_of_gaps(db, on_unknown, source):
    model = loan_model(on_unknown=on_unknown)
    falcc_db.deploy(db.conn, model)
    frame = db.frame.reindex([-1, 0, -1]).reset_index(drop=True)
    joined = (
        f"unnest('{{-1, 0, -1}}'::int[]) WITH ORDINALITY AS wanted (number, place) "
        f"LEFT JOIN {source} a ON {POSITION} = number"
    )
    for columns, answers, beside in [
        (ADDED[:1], "falcc_predict(a)", ""),
        (ADDED, "s.*", ", falcc_score(a) s"),
        (EXPLAINED, "s.*", ", falcc_explain(a) s"),
    ]:
        rows = db.rows(f"SELECT place, {answers} FROM {joined}{beside}")
        assert_answers(rows, columns, model, frame, answers + beside)


def test_domains_and_values_that_only_postgresql_has(postgres):
    falcc_db.deploy(postgres.conn, by_hand(Scorer.of([Split(AtMost("x", 0.1), -1.0, 1.0)])))
    falcc_db.deploy(postgres.conn, by_hand(Scorer.of([1.0]), kind="date"), name="dated")
    postgres.conn.execute(
        "CREATE DOMAIN amount AS numeric; CREATE TABLE t (x amount); CREATE TABLE r (x real);"
        "INSERT INTO t VALUES ('NaN'), ('Infinity'), (0.1); INSERT INTO r VALUES (0.1);"
        "CREATE TABLE d AS SELECT DATE 'infinity' AS x"
    )
    assert postgres.rows("SELECT falcc_prediction, falcc_status FROM t, falcc_score(t)") == [
        (None, "x: missing"),
        (None, "x: infinite"),
        (False, "ok"),
    ]
    assert postgres.rows("SELECT falcc_predict(r) FROM r") == [(True,)]
    assert postgres.rows("SELECT (dated_score(d)).falcc_status FROM d") == [("x: infinite",)]


def test_a_numeric_label_keeps_its_digits_in_another_engine(postgres, duck):
    frame = load_loans(postgres)
    postgres.conn.execute(
        "ALTER TABLE applicants ALTER approved TYPE numeric USING approved::int * 0.12345"
    )
    model = falcc_db.train(
        postgres.conn,
        "Applicants",
        label="approved",
        sensitive="sex",
        exclude=["id", "row_in_test"],
    )
    falcc_db.deploy(duck.conn, model)
    load_loans(duck)
    assert column(duck.conn, PREDICTIONS) == model.predict(frame).tolist()
    assert set(column(duck.conn, PREDICTIONS)) == {0, Decimal("0.12345")}


def test_names_that_postgresql_would_confuse_are_refused(postgres):
    columns = tuple(Column("x" * 63 + end, "number") for end in "ab")
    columns += always(True).model_.features
    with pytest.raises(falcc_db.DatabaseError, match="only 63 bytes"):
        falcc_db.deploy(postgres.conn, with_model(replace(always(True).model_, features=columns)))


def test_reasons_ask_for_the_favourable_value_and_refuse_another(db):
    explain = "SELECT falcc_explain(a{}) FROM applicants a"
    assert db.rows(explain.format("")) == db.rows(explain.format(", 1"))
    for given, message in [(", false", "trained with 'true'"), (", 'maybe'::text", "must be")]:
        with pytest.raises(psycopg.DataError, match=message):
            db.rows(explain.format(given))
    falcc_db.deploy(db.conn, falcc_db.FalccClassifier("sex").fit(*loans(300)), force=True)
    with pytest.raises(psycopg.DataError, match="is good for the person"):
        db.rows(explain.format(""))


def test_the_trigger_and_the_role_in_the_docs(db):
    page = (ROOT / "docs" / "guides" / "postgresql.md").read_text(encoding="utf-8")
    db.conn.execute("CREATE SCHEMA risk")
    falcc_db.deploy(db.conn, loan_model(), schema="risk")
    for heading in ("Scoring on insert", "A role that can only score"):
        example = re.search(f"## {heading}.*?```sql\n(.*?)```", page, re.DOTALL)[1]
        db.conn.execute(example.replace("analyst", "reader"))
    inserted = db.rows("INSERT INTO applicants SELECT * FROM applicants RETURNING decision")
    assert [decision for (decision,) in inserted] == expected(db)
    with as_reader(db) as reader:
        reader.execute("SET default_transaction_read_only = on")
        assert column(reader, "SELECT risk.falcc_predict(a) FROM applicants a") == expected(db) * 2
        check(reader, schema="risk")
        with pytest.raises(falcc_db.DatabaseError, match="read-only"):
            falcc_db.deploy(reader, schema="risk")
        db.conn.execute("REVOKE USAGE ON SCHEMA risk FROM reader")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("SELECT risk.falcc_predict(a) FROM applicants a")
