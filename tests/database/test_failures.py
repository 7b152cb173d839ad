"""Whatever goes wrong, one whole version serves and every stored one can be read."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache

import duckdb
import pytest

import falcc_db
from falcc_db import DatabaseError, ModelFileError
from falcc_db.engines.duckdb.deployer import DuckDBDeployer
from falcc_db.engines.duckdb.engine import DuckDBEngine, open_file
from falcc_db.model.model import Member
from falcc_db.model.reasons import REASON_COLUMNS
from falcc_db.model.regions import Axis, Regions
from tests.audit.building import DEBT_ALONE, built, people, serve_all
from tests.support import decisions, serving, snapshot, sweep, with_model

OPTIONS = {"label": "approved", "sensitive": "sex"}
APPLICANTS = people(100).assign(id=range(100))
OLD, NEW, NEWER = 0.0, 2.0, -2.0


@cache
def small_model(cutoff, reasons=False):
    """These tests deploy hundreds of times, so the model is as small as it can be."""
    regions = Regions((Axis("age", 4.5, 9), Axis("pay", 4.5, 9)), ((-20, 1), (20, 2)), (200, 200))
    pool = (Member(0, cutoff, ""), Member(0, cutoff + 1, ""))
    model = built(DEBT_ALONE, regions=regions, pool=pool, model_map=((0,) * 3, (1,) * 3))
    return model if reasons else with_model(model.model_)


class FailingEngine(DuckDBEngine):
    """It raises an error in place of the nth statement that could change something."""

    def __init__(self, conn, statements, error):
        super().__init__(conn)
        self.left, self.error = statements, error

    def execute(self, sql):
        self.left -= 1
        if self.left == -1:
            raise self.error
        super().execute(sql)


def prepare(conn, reasons=False):
    conn.from_df(APPLICANTS).create("applicants")
    serve_all(conn, small_model(OLD, reasons))


def assert_one_whole_version(conn):
    expected = falcc_db.load_version(conn).predict(APPLICANTS).tolist()
    scored = conn.sql("FROM falcc_score('applicants') ORDER BY id").df()
    assert decisions(conn) == scored.falcc_prediction.tolist() == expected
    assert set(scored.falcc_version) == {serving(conn)}
    for version in falcc_db.versions(conn).version:
        falcc_db.load_version(conn, version)


@pytest.mark.thorough
@pytest.mark.parametrize("action", sweep(["deploy", "rollback"], quick=[0]))
def test_a_failure_at_any_statement_changes_nothing(conn, action):
    prepare(conn)
    if action == "rollback":
        serve_all(conn, small_model(NEW))
    arguments = [small_model(NEW)] if action == "deploy" else []
    before, answers = snapshot(conn), decisions(conn)
    errors = itertools.cycle([OSError("No space left on device"), KeyboardInterrupt()])
    for statements, error in enumerate(errors):
        try:
            getattr(falcc_db, action)(FailingEngine(conn, statements, error), *arguments)
            break
        except type(error):
            assert (snapshot(conn), decisions(conn)) == (before, answers)
    assert statements > 15
    assert decisions(conn) != answers
    assert_one_whole_version(conn)


KILLED = """
import os, sys, duckdb, falcc_db
models = [falcc_db.load(path) for path in sys.argv[2:]]
for _ in sys.stdin:
    if child := os.fork():
        os.waitpid(child, 0)
        print("gone", flush=True)
        continue
    print(os.getpid(), flush=True)
    for model in models * 50:
        with duckdb.connect(sys.argv[1]) as conn:
            falcc_db.deploy(conn, model)
    os._exit(0)
"""


@pytest.mark.thorough
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_moment_leaves_one_whole_version(tmp_path):
    path, files = tmp_path / "loans.duckdb", [tmp_path / "new.json", tmp_path / "old.json"]
    small_model(NEW).save(files[0])
    small_model(OLD).save(files[1])
    with duckdb.connect(path) as conn:
        prepare(conn)
        start = time.perf_counter()
        falcc_db.deploy(conn)
        one_deploy = time.perf_counter() - start
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # Forking spares each victim the seconds that imports take.
    with subprocess.Popen(
        [sys.executable, "-c", KILLED, path, *files], text=True, **pipes
    ) as parent:
        for moment in range(1, 13):
            print(file=parent.stdin, flush=True)
            victim = int(parent.stdout.readline())
            time.sleep(one_deploy * moment / 8)
            os.kill(victim, signal.SIGKILL)
            assert parent.stdout.readline() == "gone\n"
            with duckdb.connect(path) as conn:
                assert_one_whole_version(conn)


FULL_DISK = """
import resource, signal, sys, duckdb, falcc_db
model, conn = falcc_db.load(sys.argv[2]), duckdb.connect(sys.argv[1])
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for attempt in (lambda: falcc_db.deploy(conn, model), lambda: model.save(sys.argv[2])):
    try:
        attempt()
    except (falcc_db.DatabaseError, OSError):
        print("refused")
"""


@pytest.mark.thorough
@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_full_disk_loses_nothing(tmp_path):
    path, file = tmp_path / "loans.duckdb", tmp_path / "new.json"
    small_model(NEW).save(file)
    with duckdb.connect(path) as conn:
        prepare(conn)
    printed = subprocess.check_output([sys.executable, "-c", FULL_DISK, path, file], text=True)
    assert printed.split() == ["refused", "refused"]
    assert falcc_db.load(file).record == small_model(NEW).record
    with duckdb.connect(path) as conn:
        assert serving(conn) == 1
        assert_one_whole_version(conn)


def test_sql_that_disagrees_with_python_is_not_deployed(conn):
    prepare(conn)
    conn.execute("CREATE MACRO list_inner_product(a, b) AS 0")
    with pytest.raises(DatabaseError, match="as Python does, so nothing was deployed"):
        falcc_db.deploy(conn, small_model(NEWER))
    assert falcc_db.versions(conn).version.tolist() == [1]


@pytest.mark.parametrize(("ending", "kept"), [("COMMIT", 0), ("ROLLBACK", 100)])
def test_the_callers_transaction_is_neither_committed_nor_lost(conn, ending, kept):
    prepare(conn)
    conn.execute("BEGIN; DELETE FROM applicants")
    for action in (
        lambda: falcc_db.deploy(conn, small_model(NEW)),
        lambda: falcc_db.train(conn, "nowhere", **OPTIONS),
    ):
        with pytest.raises(DatabaseError, match="inside a transaction"):
            action()
    conn.execute(ending)
    assert (len(decisions(conn)), serving(conn)) == (kept, 1)


@pytest.mark.parametrize(
    "theirs",
    [
        "TABLE falcc_pool AS SELECT 'swimming' AS kind",
        "VIEW FALCC_VERSIONS AS SELECT 1 AS version",
        "MACRO falcc_predict(x) AS x + 1",
        "MACRO falcc_score() AS TABLE SELECT 1",
    ],
)
def test_the_users_own_objects_are_never_replaced(conn, theirs):
    conn.execute(f"CREATE {theirs}")
    before = snapshot(conn)
    with pytest.raises(DatabaseError, match=r"(?i)falcc_\w+ already exists.*another name"):
        falcc_db.deploy(conn, small_model(OLD))
    assert snapshot(conn) == before


@pytest.mark.thorough
def test_two_deploys_at_once_end_with_one_whole_version(conn):
    prepare(conn)
    models, together, done = [small_model(NEW), small_model(NEWER)], threading.Barrier(2), []

    def deploy(model):
        with conn.cursor() as own, suppress(DatabaseError):
            together.wait()
            done.append(falcc_db.deploy(own, model).version)

    threads = [threading.Thread(target=deploy, args=[model]) for model in models]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert serving(conn) in done
    assert_one_whole_version(conn)


def test_a_read_only_or_locked_database_says_what_to_do(tmp_path):
    path = tmp_path / "loans.duckdb"
    duckdb.connect(path).close()
    with (
        duckdb.connect(path, read_only=True) as conn,
        pytest.raises(DatabaseError, match="writing"),
    ):
        falcc_db.deploy(conn, small_model(OLD))
    holder = f"import duckdb; conn = duckdb.connect({str(path)!r}); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(DatabaseError, match=r"Another program .* Close it"):
            open_file(str(path), read_only=False)
        other.communicate(b"\n")


@pytest.mark.thorough
@pytest.mark.parametrize(
    "damage",
    sweep(
        [
            "UPDATE falcc_pool SET cutoff = cutoff + 1e-9",
            "UPDATE falcc_centroids SET centroid = list_reverse(centroid)",
            "DELETE FROM falcc_model_map WHERE region = 1",
            "DELETE FROM falcc_centroids",
            "INSERT INTO falcc_pool FROM falcc_pool",
            "DROP TABLE falcc_pool",
            "ALTER TABLE falcc_pool DROP COLUMN cutoff",
            "DROP MACRO falcc_predict",
            "DROP MACRO TABLE falcc_score",
        ],
        quick=[0, 4, 7],
    ),
)
def test_damage_is_reported_and_a_new_deploy_repairs_it(conn, damage):
    prepare(conn)
    conn.execute(damage)
    with pytest.raises(DatabaseError, match=r"(?s)is damaged.*Deploy again"):
        falcc_db.check(conn)
    if "falcc_predict" not in damage:
        with pytest.raises(duckdb.Error, match=r"were edited|does not (exist|have)"):
            conn.sql("FROM falcc_score('applicants')").fetchall()
    falcc_db.deploy(conn)
    assert_one_whole_version(conn)


GARBAGE = {
    "falcc_predict": "(falcc_row := 1) AS TRUE",
    "falcc_score": "(falcc_source) AS TABLE SELECT *, 1 AS x FROM query_table(falcc_source)",
    "falcc_explain": "(falcc_source, favorable := NULL) AS TABLE SELECT falcc_probe, "
    f"falcc_prediction, {', '.join(f'1::TEXT AS {name}' for name in REASON_COLUMNS)} "
    "FROM falcc_score(falcc_source)",
    "falcc_audit": "(falcc_source, favorable := NULL) AS TABLE SELECT NULL AS region, "
    "'(everyone)' AS group_name, 1000 AS people, 0 AS no_decision, 500 AS selected",
    "falcc_drift": "(falcc_source) AS TABLE SELECT 'decisions' AS kind, 0.0 AS now",
}


@pytest.mark.thorough
@pytest.mark.parametrize("macro", sweep(GARBAGE, quick=[0, 2, 3]))
def test_a_form_that_answers_garbage_is_noticed_and_is_never_deployed(conn, macro, monkeypatch):
    prepare(conn, reasons=True)
    garbage, statements = (
        f"CREATE OR REPLACE MACRO {macro}{GARBAGE[macro]}",
        DuckDBDeployer.statements,
    )
    monkeypatch.setattr(DuckDBDeployer, "statements", lambda *given: [*statements(*given), garbage])
    with pytest.raises(DatabaseError, match=macro):
        falcc_db.deploy(conn)
    conn.execute(garbage)
    with pytest.raises(DatabaseError, match=rf"is damaged \({macro}"):
        falcc_db.check(conn)


@pytest.mark.thorough
def test_an_intact_deployment_passes_the_check(deployed):
    before = snapshot(deployed)
    falcc_db.check(deployed)
    assert snapshot(deployed) == before


@pytest.mark.thorough
def test_an_edited_version_is_never_deployed(conn):
    prepare(conn)
    conn.execute("UPDATE falcc_versions SET model = replace(model, 'abstain', 'decide')")
    with pytest.raises(ModelFileError, match="Version 1 of 'falcc' was edited"):
        falcc_db.deploy(conn)
    assert falcc_db.deploy(conn, small_model(OLD)).version == 2
