"""Each statement is answered by one version, whenever a deployment commits."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import falcc_db
from tests.engines.cases import always, load_loans
from tests.engines.postgres.support import COSTLY_VIEW, IN_PARALLEL, PREDICTIONS, column, expected
from tests.support import require_module

psycopg = require_module("psycopg")
PAUSE = """
    CREATE FUNCTION pause() RETURNS boolean LANGUAGE plpgsql {} PARALLEL SAFE AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock_shared(1);
        RETURN pg_relation_size('pg_am') > 0;
    END $$
"""
"""It waits for a deployment, and then learns of it. If IMMUTABLE, it does so in planning."""


@pytest.fixture
def refusing(postgres):
    """Version 1 serves, and refuses everyone."""
    load_loans(postgres)
    postgres.conn.execute(COSTLY_VIEW)
    falcc_db.deploy(postgres.conn, always(False))
    return postgres


@contextmanager
def approving_from_the_pause_on(db, pause):
    def deploy():
        while not column(db.conn, "SELECT 1 FROM pg_locks WHERE NOT granted") + is_done:
            time.sleep(0.01)
        try:
            falcc_db.deploy(db.conn, always(True))
        finally:
            db.conn.execute("SELECT pg_advisory_unlock(1)")

    db.conn.execute(f"{PAUSE.format(pause)}; SELECT pg_advisory_lock(1)")
    is_done = []
    with ThreadPoolExecutor() as pool, psycopg.connect(db.url, autocommit=True) as reader:
        deployed = pool.submit(deploy)
        try:
            yield reader
        finally:
            is_done.append(True)
        deployed.result()


@pytest.mark.parametrize("prepare", [False, True])
@pytest.mark.parametrize("source", ["applicants", "costly"])
def test_a_deployment_between_the_planning_of_two_calls(refusing, source, prepare):
    query = (
        "SELECT DISTINCT falcc_predict(a), pause(), falcc_predict(a), "
        f"(falcc_score(a)).falcc_version FROM {source} a"
    )
    with approving_from_the_pause_on(refusing, "IMMUTABLE") as reader:
        assert reader.execute(query, prepare=prepare).fetchall() == [(False, True, False, 1)]
        assert reader.execute(query, prepare=prepare).fetchall() == [(True, True, True, 2)]


@pytest.mark.parametrize("source", ["applicants", "costly"])
def test_a_deployment_between_planning_and_the_first_row(refusing, source):
    query = f"SELECT DISTINCT falcc_predict(a) FROM {source} a WHERE (SELECT pause())"
    with approving_from_the_pause_on(refusing, "VOLATILE") as reader:
        reader.execute(IN_PARALLEL)
        assert column(reader, query) == [False]
        assert column(reader, query) == [True]


def test_a_plan_that_was_made_for_an_old_snapshot_does_not_outlive_it(refusing):
    query = "SELECT DISTINCT falcc_predict(a), version FROM applicants a, falcc_pool"
    with psycopg.connect(refusing.url) as reader:
        reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        reader.execute("SELECT count(*) FROM applicants")
        falcc_db.deploy(refusing.conn, always(True))
        assert reader.execute(query, prepare=True).fetchall() == [(False, 1)]
        reader.commit()
        assert reader.execute(query, prepare=True).fetchall() == [(True, 2)]


def test_a_reader_sees_one_version_in_each_statement_during_redeploys(refusing):
    falcc_db.deploy(refusing.conn, always(True))
    query = (
        "SELECT DISTINCT falcc_version, falcc_prediction, falcc_predict(a), falcc_predict(a) "
        "FROM applicants a, falcc_score(a)"
    )
    seen, is_done = set(), threading.Event()

    def read(settings, statements):
        while not is_done.is_set():
            with psycopg.connect(refusing.url, autocommit=True) as conn:
                conn.execute(settings)
                for _ in range(statements):
                    seen.add(tuple(conn.execute(query).fetchall()))

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read, IN_PARALLEL, 50), pool.submit(read, "SET jit = off", 1)]
        try:
            for version in (1, 2) * 5:
                falcc_db.deploy(refusing.conn, version=version)
        finally:
            is_done.set()
        for reader in readers:
            reader.result()
    assert seen == {((1, False, False, False),), ((2, True, True, True),)}


def test_a_statement_that_is_under_way_keeps_its_version(db):
    with psycopg.connect(db.url) as conn, conn.cursor("slow") as cursor:
        cursor.execute("SELECT falcc_predict(a) FROM applicants a")
        answers = cursor.fetchmany(100)
        falcc_db.deploy(db.conn, always(False))
        assert not any(column(conn, PREDICTIONS))
        assert [answer for (answer,) in answers + cursor.fetchall()] == expected(db)


def test_deploying_after_the_serving_versions_functions_were_dropped(refusing):
    named = "SELECT oid::regproc::text FROM pg_proc WHERE proname ~ '^falcc__[a-z]+_1_'"
    refusing.conn.execute(f"DROP FUNCTION {', '.join(column(refusing.conn, named))}")
    falcc_db.deploy(refusing.conn, always(True))
    assert all(column(refusing.conn, PREDICTIONS))
