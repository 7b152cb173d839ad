"""The command as a process: what it imports, and what it leaves when it is stopped."""

import ast
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest

import falcc_db
from falcc_db.cli import COMMANDS, main
from falcc_db.datasets import make_loans
from tests.audit.building import serve_all
from tests.support import loan_model

posix_only = pytest.mark.skipif(os.name != "posix", reason="these signals are POSIX's")

# Holds a scratch file and a library's temporary file, like a command in the middle of its work.
# Like NumPy while it is imported, it turns an interruption into another error.
BUSY = """
import pathlib, tempfile, time
from falcc_db.atomic import replacing
from falcc_db.cli.stopping import stopping_cleanly

with stopping_cleanly(), replacing(pathlib.Path("out.csv")) as scratch:
    scratch.write_text("Ann")
    tempfile.mkstemp()
    try:
        print("busy", flush=True)
        time.sleep(60)
    except KeyboardInterrupt:
        raise ImportError
"""


@contextmanager
def start(folder, *arguments):
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL) for n in (1, 2, 15)],
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def imported(log):
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_stopped_command_is_silent_and_leaves_only_the_old_output(name, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with start(tmp_path, "-c", BUSY) as process:
        assert process.stdout.readline() == "busy\n"
        process.send_signal(signal.Signals[name])
        assert process.communicate() == ("", "")
    assert process.returncode in (-signal.Signals[name], 128 + signal.Signals[name])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@posix_only
def test_the_commands_that_only_apply_a_model_import_no_training_library(tmp_path):
    commands = "import falcc_db.cli.predict, falcc_db.cli.query"
    with start(tmp_path, "-X", "importtime", "-c", commands) as process:
        _, log = process.communicate()
    assert "falcc_db.cli.query" in imported(log)
    assert not imported(log) & {"sklearn", "scipy", "matplotlib"}


@pytest.mark.thorough
@posix_only
def test_predict_needs_no_training_library_and_can_be_stopped_in_mid_query(tmp_path):
    with duckdb.connect(tmp_path / "loans.duckdb") as conn:
        conn.from_df(make_loans(100)).create("few")
        # This view takes minutes to find that it has no rows, and holds none in memory.
        never = "FROM range(10_000_000_000) WHERE hash(range) = 1"
        conn.execute(f"CREATE VIEW slow AS SELECT few.* FROM ({never}), few")
        serve_all(conn, loan_model())
    command = ["-X", "importtime", "-m", "falcc_db", "predict", "--db", "loans.duckdb"]
    with start(tmp_path, *command, "few") as process:
        output, log = process.communicate()
    assert len(output.splitlines()) == 101
    assert "duckdb" in imported(log)
    assert not imported(log) & {"sklearn", "scipy", "matplotlib"}

    with start(tmp_path, *command[2:], "slow", "--output", "out.csv") as process:
        while len(list(tmp_path.glob(".falcc-*/.falcc-*"))) < 2 and process.poll() is None:
            time.sleep(0.05)
        time.sleep(1)
        process.terminate()
        assert process.communicate(timeout=30) == ("", "")
    assert process.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)
    assert [path.name for path in tmp_path.iterdir()] == ["loans.duckdb"]


@posix_only
def test_help_lists_every_command_and_imports_none(tmp_path):
    with start(tmp_path, "-X", "importtime", "-m", "falcc_db", "--help") as process:
        output, log = process.communicate()
    assert all(f"\n  {main.get_command(None, name).name} " in output for name in COMMANDS)
    assert "click" in imported(log)
    assert not imported(log) & {"numpy", "duckdb", "rich"}


@pytest.mark.thorough
def test_type_checkers_see_the_names_that_are_imported_on_first_use():
    tree = ast.parse(Path(falcc_db.__file__).with_suffix(".pyi").read_bytes())
    declared = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)} - {None}
    assert declared == {getattr(falcc_db, name).__name__ for name in falcc_db.__all__}
    assert declared < set(dir(falcc_db))
