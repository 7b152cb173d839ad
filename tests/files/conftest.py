import csv
import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import falcc_db
from falcc_db.cli import main
from falcc_db.datasets import make_loans
from falcc_db.engines.duckdb.engine import open_file


@pytest.fixture
def run():
    def invoke(*arguments, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
        result.rows = list(csv.reader(io.StringIO(result.stdout_bytes.decode(), newline="")))
        return result

    return invoke


@pytest.fixture(scope="session")
def history():
    """Past decisions with a column of every kind, and with values that readers like to guess at."""
    loans = make_loans(400).drop(columns=["race", "area", "job"])
    random = np.random.default_rng(0)
    hint = (loans.approved ^ (random.random(400) < 0.3)).to_numpy()
    return loans.assign(
        postcode=np.where(hint, "01234", "80331"),
        country=random.choice(["NA", "DE"], 400),
        owner=loans.approved ^ (random.random(400) < 0.3),
        applied=(pd.Timestamp("2024-01-01") + pd.to_timedelta(loans.id % 300, "D")).dt.date,
    )


@pytest.fixture(scope="session")
def db(history, tmp_path_factory):
    """A database file that tests must not change, with a model that was trained on its table."""
    path = tmp_path_factory.mktemp("files") / "loans.duckdb"
    with open_file(str(path), read_only=False) as conn:
        conn.from_df(history).create("history")
        falcc_db.train(
            conn, "history", label="approved", sensitive="sex", exclude="id", n_regions=2
        )
        falcc_db.deploy(conn)
    return path
