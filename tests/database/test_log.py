"""The log of decisions: what it answers, and what it refuses."""

import subprocess
import sys
import time
from functools import cache

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db import DatabaseError, DataError, OptionError, log_decisions
from falcc_db.cli import main
from falcc_db.model.model import Member
from falcc_db.schema.label import Label
from tests.audit.building import DEBT_ALONE, audited, built, people, serve_all
from tests.support import loan_model


@cache
def model(cutoff=0.0, **parts):
    return built(DEBT_ALONE, pool=(Member(0, cutoff, ""),), **parts)


@pytest.fixture
def db(conn):
    conn.from_df(people(60).reset_index(names="id")).create("t")
    serve_all(conn, model())
    return conn


def entries(conn):
    return conn.sql("SELECT count(*) FROM falcc_decisions").fetchall()[0][0]


def test_one_query_says_who_was_decided_by_which_version_when_and_why(db):
    db.execute("DELETE FROM t WHERE id > 0; UPDATE t SET debt = 6")
    start = pd.Timestamp.now("UTC").tz_localize(None).floor("s")
    log_decisions(db, "t", key="id", inputs=True)
    for cutoff in (1.0, -2.0):
        serve_all(db, model(cutoff))
        log_decisions(db, "t", key="id", inputs=True)
    falcc_db.rollback(db)
    log_decisions(db, "t", key="id", inputs=True)
    log = db.sql("FROM falcc_decisions WHERE falcc_key = '0' ORDER BY falcc_batch").df()
    assert log.falcc_version.tolist() == [1, 2, 3, 2]
    assert log.falcc_wording_1.fillna("").tolist() == ["debt: high", "debt: high", "", "debt: high"]
    assert log.falcc_decided_at.between(start, start + pd.Timedelta(hours=1)).all()
    for version, rows in log.groupby("falcc_version"):
        again = falcc_db.explain(falcc_db.load_version(db, version), rows)
        pd.testing.assert_frame_equal(again, rows[again.columns].astype(again.dtypes))


@pytest.mark.thorough
def test_only_what_is_new_is_added_and_inputs_only_on_request(db):
    assert log_decisions(db, "t", key="ID") == 60
    assert all(name.startswith("falcc_") for name in db.table("falcc_decisions").columns)
    db.execute(
        "INSERT INTO t VALUES (60, 'F', NULL, 1, 1); UPDATE t SET debt = 9 - debt WHERE id = 3"
    )
    assert [log_decisions(db, "t", key="id") for _ in range(2)] == [2, 0]
    last = "SELECT falcc_prediction, falcc_status FROM falcc_decisions WHERE falcc_key = '60'"
    assert db.sql(last).fetchall() == [(None, "debt: missing")]
    falcc_db.uninstall(db, versions=True)
    assert entries(db) == 62
    ((logged,),) = db.execute("SELECT max(falcc_version) FROM falcc_decisions").fetchall()
    assert falcc_db.deploy(db, loan_model()).version == logged + 1


@pytest.mark.thorough
@pytest.mark.parametrize("inputs", [True, False])
def test_the_log_is_audited_by_month(db, inputs):
    log_decisions(db, "t", key="id", inputs=inputs)
    db.execute(
        "UPDATE falcc_decisions SET falcc_decided_at = "
        "IF(falcc_key::INTEGER < 25, '2026-01-05', '2026-02-05')::TIMESTAMP"
    )
    rates = falcc_db.audit(
        db,
        "falcc_decisions",
        decision="falcc_prediction",
        by="falcc_decided_at",
    ).rates.query("group_name == '(everyone)' and region.isna() and segment.notna()")
    assert dict(zip(rates.segment, rates.people, strict=True)) == {"2026-01": 25, "2026-02": 35}


@pytest.mark.thorough
@pytest.mark.parametrize("earlier", ["no inputs", "fewer columns"])
def test_entries_that_lack_the_inputs_are_set_apart_in_python_and_in_sql(db, earlier):
    if earlier == "fewer columns":
        serve_all(db, built(DEBT_ALONE, history=people().drop(columns="pay")))
    log_decisions(db, "t", key="id", inputs=earlier != "no inputs")
    serve_all(db, model(1.0))
    log_decisions(db, "t", key="id", inputs=True)
    again = falcc_db.audit(db, "falcc_decisions")
    pd.testing.assert_frame_equal(again.shares, falcc_db.audit(db, "t").shares)
    logged = audited(db, "falcc_decisions", decision="falcc_prediction")
    assert logged.overall.people.tolist()[:3] == again.overall.people.tolist()[:3]
    assert "without this version's inputs: 60." in str(logged)
    in_sql = db.sql("FROM falcc_drift('falcc_decisions', decision := 'falcc_prediction')").df()
    pd.testing.assert_frame_equal(in_sql, logged.drift)
    db.execute("DELETE FROM falcc_decisions WHERE falcc_batch = 1")
    assert audited(db, "falcc_decisions", decision="falcc_prediction").people == 60


@pytest.mark.thorough
def test_what_cannot_be_logged_leaves_the_log_as_it_was(db):
    log_decisions(db, "t", key="id")
    db.execute("CREATE VIEW lacking AS SELECT * REPLACE (nullif(id, 5) AS id) FROM t")
    db.execute("CREATE VIEW mistyped AS SELECT * REPLACE (debt::VARCHAR AS debt) FROM t")
    for table, key, error, message in [
        ("t", "sex", DataError, "The key is '[FM]' in"),
        ("lacking", "id", DataError, "The key is missing in 1 of"),
        ("t", "number", DataError, "'number' is missing"),
        ("mistyped", "id", DatabaseError, "'debt' held numbers"),
    ]:
        with pytest.raises(error, match=message):
            log_decisions(db, table, key=key, inputs=True)
    serve_all(db, model(label=Label("approved", "VARCHAR", ("no", "yes")), favorable=None))
    with pytest.raises(OptionError, match="good for the person"):
        log_decisions(db, "t", key="id")
    with pytest.raises(DatabaseError, match="as INTEGER, but it is now VARCHAR"):
        log_decisions(db, "t", key="id", favorable="yes")
    assert entries(db) == 60
    assert "debt" not in db.table("falcc_decisions").columns
    db.execute("CREATE OR REPLACE TABLE falcc_decisions AS SELECT 1 AS mine")
    with pytest.raises(DatabaseError, match="left alone"):
        log_decisions(db, "t", key="id", favorable="yes")


@pytest.mark.thorough
def test_a_file_is_logged_with_its_keys_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("no,sex,debt,pay,age\n007,F,9,1,1\n7,M,1,1,1\n8,M,,1,1\n")
    with duckdb.connect("m.duckdb") as conn:
        serve_all(conn, model(blind=True, model_map=((0,),)))
    command = "predict a.csv --db m.duckdb --log --inputs"
    assert CliRunner().invoke(main, command).exit_code == 2
    for added in (3, 0):
        result = CliRunner().invoke(main, f"{command} --key no")
        assert f"New entries in the log: {added}\n" in result.stderr
        assert len(result.stdout.splitlines()) == 4
    with duckdb.connect("m.duckdb") as conn:
        query = "SELECT falcc_key, falcc_prediction, sex, debt FROM falcc_decisions ORDER BY 1"
        expected = [("007", 0, "F", 9), ("7", 1, "M", 1), ("8", None, "M", None)]
        assert conn.sql(query).fetchall() == expected


LOGGING = """
import sys, duckdb, falcc_db
conn = duckdb.connect(sys.argv[1])
for batch in range(1000):
    conn.execute(f"CREATE OR REPLACE TEMP VIEW keyed AS SELECT *, '{batch} ' || id AS k FROM t")
    falcc_db.log_decisions(conn, "keyed", key="k")
    print(flush=True)
"""


@pytest.mark.thorough
def test_a_kill_leaves_each_batch_whole_or_absent(tmp_path):
    path = tmp_path / "m.duckdb"
    with duckdb.connect(path) as conn:
        conn.from_df(people(20_000).reset_index(names="id")).create("t")
        serve_all(conn, model())
    with subprocess.Popen([sys.executable, "-c", LOGGING, path], stdout=subprocess.PIPE) as victim:
        victim.stdout.readline()
        start = time.perf_counter()
        victim.stdout.readline()
        time.sleep(0.8 * (time.perf_counter() - start))
        victim.kill()
    with duckdb.connect(path) as conn:
        sizes = conn.sql("SELECT count(*) FROM falcc_decisions GROUP BY falcc_batch").fetchall()
    assert len(sizes) >= 2
    assert set(sizes) == {(20_000,)}
