"""What several test modules share."""

import importlib
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from falcc_db import FalccClassifier
from falcc_db.compiler.tables import Names
from falcc_db.datasets import make_loans
from falcc_db.engines.duckdb.script import script
from falcc_db.engines.lookup import engine_for
from falcc_db.model.record import Record
from falcc_db.model.summary import Figures, Summary
from falcc_db.sources.sampling import pull_table
from falcc_db.training.data.frames import as_table
from falcc_db.training.data.table import Table
from falcc_db.training.fitting import learn

ROOT = Path(__file__).parent.parent
PUBLIC_DATA = ROOT.parent / "shared" / "data"
ADDED = ["falcc_prediction", "falcc_region", "falcc_group", "falcc_model", "falcc_status"]
DECIDED = [*ADDED, "falcc_probability"]
"""The columns of `decide` in Python."""
SCORED = [*ADDED, "falcc_version", "falcc_probability"]
"""The columns that `falcc_score` adds."""


def unavailable(reason):
    """Skip visibly, except in CI, which installs everything."""
    if os.environ.get("FALCC_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def require_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        unavailable(f"{name} is not installed")


def public_file(name):
    if not (PUBLIC_DATA / name).exists():
        pytest.skip(f"the public data set {name} is not beside the checkout")
    return PUBLIC_DATA / name


def sweep(cases, quick):
    """The cases of a parametrised test. `make test` runs only those at the positions `quick`."""
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]),
            marks=[] if position in quick else pytest.mark.thorough,
        )
        for position, case in enumerate(cases)
    ]


def learned(X, y, sensitive, sample_weight=None, **options):
    """What `FalccClassifier(sensitive, **options).fit(X, y)` gives, with an empty summary."""
    return learned_from(as_table(X, y, sample_weight), sensitive=sensitive, **options)


def learned_from(rows, **given):
    """The same for a Table, or for a connection whose table `history` has the column `label`."""
    options = FalccClassifier(**given).checked_options()
    if not isinstance(rows, Table):
        rows = pull_table(engine_for(rows), "history", "label", options, None)
    model = learn(rows, options)
    blank = Figures("not measured", 0.0, None, None, None, None)
    values = model.label.values
    summary = Summary(0, 0, 0, options.metric, values, values[1], blank, blank, blank, *[()] * 4)
    return FalccClassifier.from_record(Record(options.as_json(), {}, summary, model))


def loans(rows=2000, seed=0):
    table = make_loans(rows, seed)
    return table.drop(columns=["id", "approved"]), table.approved


@cache
def loan_model(sensitive=("sex", "race"), **options):
    """A fitted model that tests must not change."""
    return FalccClassifier(list(sensitive), favorable=True, **options).fit(*loans())


def as_list(values):
    """Plain Python values, with None for every kind of missing value."""
    return [None if pd.isna(value) else value for value in pd.Series(values).astype(object)]


def install(conn, model):
    """Make the model's tables and macros, without the time that `deploy` takes to check them."""
    conn.execute(_script(model.model_))


@cache
def _script(model):
    return script(model, Names(), version=1)


def assert_parity(conn, model, table, frame, name="falcc"):
    """Python on `frame` and every SQL form on `table`, which holds the same rows, agree."""
    expected = model.decide(frame)
    numbered = f"SELECT *, row_number() OVER () AS row_in_test FROM {table}"
    conn.execute(f"CREATE OR REPLACE TEMP TABLE numbered AS {numbered}")
    scored = conn.execute(
        f"SELECT {', '.join(DECIDED)} FROM {name}_score('numbered') ORDER BY row_in_test"
    ).fetchall()
    for position, column in enumerate(DECIDED):
        assert [row[position] for row in scored] == as_list(expected[column]), column
    for form in ("*", "a"):
        calls = f"{name}_predict({form}), {name}_probability({form})"
        answers = conn.execute(f"SELECT {calls} FROM {table} a").fetchall()
        assert [row[0] for row in answers] == as_list(expected.falcc_prediction), form
        assert [row[1] for row in answers] == as_list(expected.falcc_probability), form


def with_model(model):
    """A classifier around a model that a test has built by hand."""
    return FalccClassifier.from_record(
        replace(loan_model().record, model=replace(model, baseline=None))
    )


def decisions(conn, macro="falcc_predict"):
    return [d for (d,) in conn.execute(f"SELECT {macro}(*) FROM applicants ORDER BY id").fetchall()]


def serving(conn):
    ((version,),) = conn.execute("SELECT version FROM falcc_versions WHERE serving").fetchall()
    return version


def snapshot(conn):
    """The rows of every table and view."""
    names = [name for (name,) in conn.execute("SHOW TABLES").fetchall()]
    return {name: conn.execute(f'FROM "{name}" ORDER BY ALL').fetchall() for name in names}
