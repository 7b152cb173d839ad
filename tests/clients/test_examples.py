"""The examples run, each in the client that it is written for. .ci/install-clients gets those."""

import contextlib
import io
import json
import os
import re
import runpy
import shutil
import subprocess
import sys

import duckdb
import pandas as pd
import pytest

import falcc_db
from tests.browser import checked_page, coloured_pixels
from tests.support import ROOT, as_list, unavailable

EXAMPLES = ROOT / "examples"
CLIENTS = ROOT / ".venv" / "clients"


@pytest.fixture
def installed():
    def find(path):
        if not (CLIENTS / path).exists():
            unavailable(f"{path} is not installed: run .ci/install-clients")
        return CLIENTS / path

    return find


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def worked_through(folder, *url):
    """The folder that the worked example leaves, and what it prints."""
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as out:
        patch.setattr(sys, "argv", ["loans.py", str(folder), *url])
        runpy.run_path(str(EXAMPLES / "loans.py"))
    return folder, out.getvalue()


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    return worked_through(tmp_path_factory.mktemp("example") / "loans")


@pytest.fixture
def database(worked, tmp_path):
    return shutil.copy(worked[0] / "loans.duckdb", tmp_path)


def in_python(database, version=None):
    """The model, and the applicants with its decisions."""
    with duckdb.connect(database, read_only=True) as conn:
        model, rows = (
            falcc_db.load_version(conn, version),
            conn.sql("FROM applicants ORDER BY id").df(),
        )
    return model, rows.assign(decision=model.predict(rows))


def assert_the_year_went_as_told(printed):
    before, after = printed.split("Logged 10,486 decisions")
    assert "rows of history: FAIL" in before
    assert "Performance: holds" in before
    assert "still open for applied_on 2025-03; applied_on 2025-04; applied_on 2025-05." in before
    assert "Changed since training: income" in after
    assert "rows of monitored: PERFORMANCE DEGRADED" in after
    assert "for the whole table; applied_on 2025-05; applied_on 2025-06;" in after
    old, new = map(float, re.findall(r"^[12] +(0\.\d+) +0\.\d+$", after, re.MULTILINE))
    assert new > old + 0.1, "The challenger's AUC is higher."
    assert "Version 2 of falcc is serving" in after


def test_the_lender_goes_the_whole_way(chromium, worked, database):
    folder, printed = worked
    assert_the_year_went_as_told(printed)
    assert "Verdict: fail" in (folder / "today.html").read_text(encoding="utf-8")
    with checked_page(chromium, folder / "check-2026-01.html") as page:
        assert "performance degraded" in page.locator("#verdict h2").inner_text()
        assert "degraded" in page.locator("#performance tr", has_text="2025-05").inner_text()

    rows, notices = in_python(database, 1)[1], pd.read_csv(folder / "notices.csv")
    assert sorted(notices.applicant) == rows.id[~rows.decision].tolist()
    assert notices.falcc_wording_1.notna().all()
    indebted = notices.applicant[notices.falcc_wording_1.str.startswith("Your debt is high")]
    assert rows.set_index("id").debt_ratio[indebted].min() > rows.debt_ratio[rows.decision].mean()

    with checked_page(chromium, folder / "model.html") as page:
        for text in ("Credit Risk <risk@example.com>", "Kind & length of employment"):
            assert page.get_by_text(text, exact=True).is_visible()
        assert "It is blind" in page.locator("#purpose").inner_text()
        ours = page.locator("#alternatives tr", has_text="this version's options")
        assert "fairer at a comparable cost" in ours.inner_text()
        charted = page.locator(".points h3").all_inner_texts()
        assert {"income", "debt_ratio", "years_employed"} <= set(charted)
        drawn = coloured_pixels(page)
        assert len(drawn) == len(charted) + 2, "The calibration and the trade-off have one each."
        assert min(drawn) > 100


def test_sqlalchemy(installed, database):
    printed = run(installed("bin/python"), EXAMPLES / "sqlalchemy" / "query.py", database)
    approved = in_python(database)[1].groupby("sex").decision.sum()
    assert printed.splitlines() == [
        f"approved F: {approved['F']}",
        f"approved M: {approved['M']}",
        "verdict F: pass",
        "verdict M: pass",
    ]


def test_dbt(installed, database, tmp_path):
    project = shutil.copytree(EXAMPLES / "dbt", tmp_path / "project")
    environment = os.environ | {"LOANS_DB": database, "DO_NOT_TRACK": "1"}
    assert "PASS=2 " in run(installed("bin/dbt"), "build", cwd=project, env=environment)
    expected = in_python(database)[1].decision
    fairness_test = project / "target" / "compiled" / "loans" / "tests" / "decisions_are_fair.sql"
    with duckdb.connect(database) as conn:
        assert conn.sql("FROM decisions ORDER BY id").df().falcc_prediction.equals(expected)
        conn.execute("UPDATE decisions SET falcc_prediction = false WHERE sex = 'F' AND id % 2 = 0")
        assert set(conn.sql(fairness_test.read_text()).df().group_name) == {"F"}


def test_node(installed, database, tmp_path):
    (tmp_path / "node_modules").symlink_to(installed("node/node_modules"))
    script = shutil.copy(EXAMPLES / "node" / "decide.mjs", tmp_path)
    answer = json.loads(run("node", script, database))
    expected = falcc_db.explain(in_python(database)[0], pd.DataFrame([answer["applicant"]]))
    assert answer["decision"] == {name: as_list(expected[name])[0] for name in expected}
    assert answer["decision"]["falcc_reason_1"] == "R1"
