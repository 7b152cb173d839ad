"""Every example of the manual runs. This file is here for the fixtures of the engines."""

import contextlib
import os
import shutil
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

from falcc_db.datasets import make_loans
from tests.engines.servers import postgres_programs, postgres_server
from tests.manual import PAGES, Reader, blocks, engine_of, read
from tests.support import PUBLIC_DATA, require_module, unavailable

FIXTURES = {None: "alone", "PostgreSQL": "postgres_of_its_own", "Spark": "spark"}


def like_the_register(loans):
    return pd.DataFrame(
        {
            "action_taken": np.where(
                loans.id % 10, np.where(loans.approved, 1 + loans.id % 2, 3), 4
            ),
            "derived_race": loans.race,
            "income": loans.income,
            "loan_amount": loans.income.sample(frac=1, random_state=0).to_numpy() * 3,
            "loan_purpose": loans.job,
            "debt_to_income_ratio": loans.debt_ratio,
            "loan_to_value_ratio": loans.years_employed,
        }
    )


def like_the_cards(loans):
    columns = {
        "LIMIT_BAL": loans.income.round(-3),
        "SEX": 1 + (loans.sex == "F"),
        "PAY_0": 8 * loans.debt_ratio,
        "default payment": ~loans.approved,
    }
    return pd.DataFrame(columns).astype(int)


STAND_INS = {"hmda_register.csv": like_the_register, "credit_card.csv": like_the_cards}
"""Where a public table is absent, its page runs on a stand-in, and its output is not checked."""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder that a small demo leaves."""
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(folder):
        patch.setattr("falcc_db.cli.demo.HISTORY", 1_500)
        patch.setattr("falcc_db.cli.demo.APPLICANTS", 1_500)
        Reader().sh("falcc-db demo")
    return folder


@pytest.fixture
def alone():
    return None


@pytest.fixture
def postgres_of_its_own(monkeypatch):
    """The page creates databases and roles, on the server that the environment names."""
    require_module("psycopg")
    if postgres_programs() is None:
        unavailable("the PostgreSQL server is not installed")
    with postgres_server() as url:
        for name in [name for name in os.environ if name.startswith("PG")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PGHOST", unquote(url("", "").partition("host=")[2]))
        monkeypatch.setenv("PGUSER", "postgres")
        monkeypatch.setenv("PATH", str(postgres_programs()), prepend=os.pathsep)
        yield


def case(page):
    marks = [] if page == "README.md" else [pytest.mark.thorough]
    marks += [pytest.mark.xdist_group("spark")] * (engine_of(page) == "Spark")
    return pytest.param(page, FIXTURES[engine_of(page)], marks=marks, id=page)


@pytest.mark.parametrize(("page", "engine"), [case(page) for page in PAGES if blocks(page)])
def test_the_examples_run_and_print_what_is_shown(page, engine, request, tmp_path, monkeypatch):
    server = request.getfixturevalue(engine)
    if page != "README.md" and "tutorials" not in page:
        shutil.copytree(request.getfixturevalue("demo"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    is_real = True
    for name, stand_in in STAND_INS.items():
        if f"as `{name}`" not in " ".join(read(page).split()):
            continue
        if (PUBLIC_DATA / "raw" / name).exists():
            shutil.copy(PUBLIC_DATA / "raw" / name, name)
        else:
            stand_in(make_loans(6_000)).to_csv(name, index=False)
            is_real = False
    Reader(server and server.conn).follow(page, checks_output=is_real)
