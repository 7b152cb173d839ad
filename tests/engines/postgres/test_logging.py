"""The log in PostgreSQL: beside deploys and other writers, from SQL, and for other roles."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import falcc_db
from falcc_db import log_decisions
from falcc_db.database.registry import Registry
from tests.audit.building import people
from tests.engines.cases import by_debt, load_people
from tests.engines.postgres.support import column
from tests.engines.servers import pgbouncer, pgbouncer_program
from tests.engines.test_delivering import differing, predicted
from tests.support import require_module, unavailable

LOG_ONE = "SELECT entry.* FROM t, falcc_log(t, t.id) AS entry WHERE t.id = {}"
BATCHES = "SELECT count(*) FROM falcc_decisions GROUP BY falcc_batch ORDER BY falcc_batch"


@pytest.fixture
def db(postgres, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people(20).reset_index(names="id").to_csv("t.csv", index=False)
    load_people(postgres)
    falcc_db.deploy(postgres.conn, by_debt())
    return postgres


@pytest.fixture
def connect(postgres):
    """Open another connection, on which a wait for a lock fails after some seconds."""
    with ExitStack() as stack:

        def opened(role="owner", **options):
            url, waiting = postgres.url.replace("owner", role), "-c lock_timeout=20s"
            conn = require_module("psycopg").connect(url, options=waiting, **options)
            stack.callback(conn.close)
            return conn

        yield opened


@pytest.mark.parametrize(("source", "reading", "version"), [("t.csv", 1, 1), ("t", 2, 2)])
def test_a_deploy_during_the_command_changes_both_results_or_neither(
    db, monkeypatch, source, version, reading
):
    release, readings = Registry.release, itertools.count(1)

    def then_deploy(registry):
        found = release(registry)
        if next(readings) == reading:
            falcc_db.deploy(db.conn, by_debt(2.0))
        return found

    monkeypatch.setattr(Registry, "release", then_deploy)
    delivered = predicted(db.url, source)
    assert set(delivered.falcc_version) == {version}
    assert differing(db.conn, delivered) == 0
    assert column(db.conn, BATCHES) == [20]


def delivered_amid_changes(db, connect, runs):
    """Yield the output of each run, while versions change and rows are added and changed."""
    done = threading.Event()

    def deploying(conn):
        for cutoff in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle([2.0, 0.0])):
            falcc_db.deploy(conn, by_debt(cutoff))

    def writing(conn):
        while not done.wait(0.02):
            conn.execute("INSERT INTO t SELECT max(id) + 1, 'F', 9 * random(), 1, 1 FROM t")
            conn.execute("UPDATE t SET debt = 9 * random() WHERE id < 20")

    with ThreadPoolExecutor() as pool:
        others = [pool.submit(work, connect(autocommit=True)) for work in (deploying, writing)]
        try:
            for source in itertools.islice(itertools.cycle(["t", "t.csv"]), runs):
                yield predicted(db.url, source)
        finally:
            done.set()
        for other in others:
            other.result()


def test_no_row_differs_from_its_entry_amid_deploys_and_writes(db, connect):
    assert [differing(db.conn, rows) for rows in delivered_amid_changes(db, connect, 4)] == [0] * 4


def test_falcc_log_gives_the_entry_that_a_batch_would_hold(db):
    (entry,) = db.rows(LOG_ONE.format(3))
    assert (
        [row[:-1] for row in db.rows("TABLE falcc_decisions")]
        == [entry]
        == db.rows(LOG_ONE.format(3))
    )
    assert db.rows(LOG_ONE.format(3).replace("t.id)", "'3.0 ')")) == [entry]
    assert log_decisions(db.conn, "t", key="id") == 19
    db.run("SELECT falcc_log(t, t.id::numeric(9, 2)) FROM t")
    falcc_db.deploy(db.conn, by_debt(2.0))
    (later,) = db.rows(LOG_ONE.format(3))
    assert (later[:2], later[8]) == (("3", 3), 2)
    for key, message in [("NULL::int", "key is missing"), ("'id'", "name of a column")]:
        with pytest.raises(require_module("psycopg").DataError, match=message):
            db.run(f"SELECT falcc_log(t, {key}) FROM t")
    assert column(db.conn, BATCHES) == [1, 19, 1]
    falcc_db.prune(db.conn)
    assert db.rows(LOG_ONE.format(3)) == [later]


def test_falcc_log_reads_only_its_own_entries_and_holds_no_lock(db):
    db.run("INSERT INTO t SELECT n, 'F', 1, 1, 1 FROM generate_series(20, 299) AS n")
    db.run(f"{LOG_ONE.format(0)}; ANALYZE falcc_decisions")
    db.run(";".join([LOG_ONE.format(0)] * 10))
    db.run("INSERT INTO falcc_decisions (falcc_key) SELECT n % 300 FROM generate_series(1, 900) n")
    read = (
        "SELECT pg_stat_get_xact_tuples_returned(oid) + sum(pg_stat_get_xact_tuples_returned("
        "indexrelid)) FROM pg_class JOIN pg_index ON indrelid = oid "
        "WHERE relname = 'falcc_decisions' GROUP BY oid"
    )
    with db.conn.transaction():
        (before,) = column(db.conn, read)
        db.run("SELECT falcc_log(t, t.id) FROM t")
        assert column(db.conn, read) == [before + 300]
        assert column(db.conn, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == [0]


def by_function(conn, number):
    return len(conn.execute(LOG_ONE.format(number)).fetchall())


def by_batch(conn, number):
    return log_decisions(conn, f"only_{number}", key="id")


@pytest.mark.parametrize("again", [by_function, by_batch])
@pytest.mark.parametrize("log", [by_function, by_batch])
def test_writers_neither_share_a_batch_nor_log_twice(db, connect, log, again):
    for number in (1, 2):
        db.run(f"CREATE VIEW only_{number} AS SELECT * FROM t WHERE id = {number}")
    first, second = connect(), connect()
    # The second waits for the first, which also creates the log the first time.
    for number in (1, 2):
        first.execute("SELECT 1")
        log(first, number)
        with ThreadPoolExecutor() as pool:
            retry = pool.submit(again, second, number)
            while not (retry.done() or db.rows("SELECT FROM pg_locks WHERE NOT granted")):
                time.sleep(0.01)
            first.commit()
            retry.result()
        second.commit()
    assert column(db.conn, BATCHES) == [1, 1]

    db.run("DROP TABLE falcc_decisions")
    for conn in (first, second):
        conn.isolation_level = require_module("psycopg").IsolationLevel.REPEATABLE_READ
        conn.execute("TABLE t")
    assert log(first, 1) == 1
    first.commit()
    assert again(second, 2) == 1
    with pytest.raises(Exception, match="could not serialize"), second.transaction():
        again(second, 1)
    second.commit()
    again(second, 1)
    second.commit()
    assert column(db.conn, BATCHES) == [1, 1]


def test_a_batch_logs_the_rest_beside_an_open_call_for_its_first_row(db, connect):
    log_decisions(db.conn, "t", key="id")
    falcc_db.deploy(db.conn, by_debt(2.0))
    first = connect()
    first.execute("SELECT falcc_log(t, t.id) FROM t WHERE id IN (0, 1, 7)")
    with ThreadPoolExecutor() as pool:
        batch = pool.submit(log_decisions, connect(autocommit=True), "t", key="id")
        while not (batch.done() or db.rows("SELECT FROM pg_locks WHERE NOT granted")):
            time.sleep(0.01)
        first.commit()
        assert batch.result() == 17
    falcc_db.rollback(db.conn)
    assert log_decisions(db.conn, "t", key="id") == 20
    assert column(db.conn, BATCHES) == [20, 1, 1, 1, 17, 20]


def test_an_open_log_call_holds_up_no_deploy_and_no_other_key(db, connect):
    db.run("CREATE SCHEMA other")
    for cutoff in (0.0, 2.0):
        falcc_db.deploy(db.conn, by_debt(cutoff), schema="other")
    db.run(LOG_ONE.format(0))
    waiting, other = connect(), connect(autocommit=True)
    by_function(waiting, 1)
    assert by_function(other, 2) == 1
    log_decisions(waiting, "t", key="id")
    assert falcc_db.rollback(other, schema="other").version == 1
    assert log_decisions(other, "t", key="id", schema="other") == 20
    assert falcc_db.deploy(other, by_debt(2.0)).version == 2


def test_the_users_functions_and_triggers_keep_their_search_path(db):
    db.run(LOG_ONE.format(0))
    db.run(
        """CREATE TABLE copies (key text); CREATE TABLE rates AS SELECT 1 AS rate;
        CREATE FUNCTION rated() RETURNS int LANGUAGE plpgsql
            AS 'BEGIN RETURN rate FROM rates; END';
        CREATE VIEW v AS SELECT id, sex, debt * rated() AS debt, pay, age FROM t;
        CREATE FUNCTION copy() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO copies VALUES (NEW.falcc_key); RETURN NEW; END';
        CREATE TRIGGER copy AFTER INSERT ON falcc_decisions FOR EACH ROW EXECUTE FUNCTION copy()"""
    )
    db.run(LOG_ONE.format(1))
    assert log_decisions(db.conn, "v", key="id") == 18
    assert column(db.conn, "SELECT count(*) FROM copies") == [19]


def test_nothing_stays_in_a_pooled_connection(db):
    if not pgbouncer_program():
        unavailable("PgBouncer is not installed")
    left = (
        "SELECT relname FROM pg_class WHERE relpersistence = 't' "
        "UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' "
        "UNION ALL SELECT name FROM pg_prepared_statements "
        "UNION ALL SELECT name FROM pg_settings WHERE source = 'session' "
        "AND name NOT IN ('client_encoding', 'application_name', 'transaction_isolation')"
    )
    with pgbouncer(db.url) as url, require_module("psycopg").connect(url, autocommit=True) as next_:
        for source in ("t.csv", "t.csv", "t"):
            assert differing(db.conn, predicted(url, source, "--inputs")) == 0
        with pytest.raises(falcc_db.DataError, match="The key is"):
            log_decisions(url, "t", key="sex")
        assert by_function(next_, 1) == 1
        assert column(next_, left) == []


def test_default_privileges_open_nothing_and_the_documented_grants_are_enough(postgres, connect):
    load_people(postgres)
    for kind in ("TABLES", "SEQUENCES", "FUNCTIONS"):
        postgres.run(f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON {kind} TO reader")
    postgres.run("ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO PUBLIC")
    falcc_db.deploy(postgres.conn, by_debt())
    postgres.run(LOG_ONE.format(0))
    held = (
        "SELECT DISTINCT starts_with(relname, 'falcc_decisions'), privilege_type "
        "FROM pg_class, aclexplode(relacl) WHERE relname LIKE 'falcc%' AND grantee <> relowner"
    )
    assert postgres.rows(held) == [(False, "SELECT")]
    postgres.run("GRANT SELECT ON t TO reader; GRANT SELECT, INSERT ON falcc_decisions TO reader")
    falcc_db.deploy(postgres.conn)
    reader = connect("reader", autocommit=True)
    assert (by_function(reader, 1), log_decisions(reader, "t", key="id")) == (1, 18)
