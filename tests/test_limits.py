"""Just past each limit, the refusal names it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import falcc_db
from falcc_db import FalccClassifier, LimitError, limits
from falcc_exporters.scorer import AtMost, Scorer, Split
from tests.support import loan_model, with_model


def table(rows, sensitive=None, **columns):
    numbers = np.arange(rows)
    X = pd.DataFrame(
        {"s": numbers % 2 if sensitive is None else sensitive, "x": numbers % 7, **columns}
    )
    return X, numbers // 3 % 2


def too_many(limit, people):
    return np.repeat(np.arange(limit + 1), people)


PAST = {
    "columns": lambda: table(40, **dict.fromkeys(map(str, range(limits.MAX_COLUMNS - 1)), 1)),
    "values in the column 'job'": lambda: table(
        10 * (limits.MAX_CATEGORIES + 1), job=too_many(limits.MAX_CATEGORIES, 10).astype(str)
    ),
    "values in the column 's'": lambda: table(
        limits.MAX_SENSITIVE_VALUES + 1, too_many(limits.MAX_SENSITIVE_VALUES, 1).astype(str)
    ),
    "sensitive groups": lambda: table(
        20 * (limits.MAX_GROUPS + 1), too_many(limits.MAX_GROUPS, 20).astype(str)
    ),
}


@pytest.mark.parametrize("what", PAST)
def test_a_table_past_a_limit(what):
    with pytest.raises(LimitError, match=f"{what} is past the limit of"):
        FalccClassifier("s").fit(*PAST[what]())


def test_too_many_possible_combinations():
    names = [f"s{number}" for number in range(38)]
    X, y = table(60, **dict.fromkeys(names, np.arange(60) % 2))
    with pytest.raises(LimitError, match="possible combinations"):
        FalccClassifier(names).fit(X, y)


def test_too_many_regions():
    with pytest.raises(LimitError, match="129 regions is past the limit of 128"):
        FalccClassifier("s", n_regions=limits.MAX_REGIONS + 1).fit(*table(200))


def test_a_model_file_that_is_too_large_is_not_read(tmp_path):
    with (tmp_path / "model.json").open("wb") as file:
        file.truncate(limits.MAX_MODEL_BYTES + 1)
    with pytest.raises(LimitError, match="bytes in a stored model"):
        falcc_db.load(tmp_path / "model.json")


def test_too_many_splits_are_not_deployed(conn):
    stumps = Scorer((Split(AtMost("income", 1.0), 1.0, 0.0),) * (limits.MAX_SPLITS + 1))
    with pytest.raises(LimitError, match="50,001 tree splits"):
        falcc_db.deploy(conn, with_model(replace(loan_model().model_, scorers=(stumps,))))
    assert not conn.sql("SHOW TABLES").fetchall()


@pytest.mark.thorough
def test_too_much_sql_is_not_deployed(conn, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SQL_BYTES", 10_000)
    with pytest.raises(LimitError, match="bytes of SQL"):
        falcc_db.deploy(conn, loan_model())
    assert not conn.sql("SHOW TABLES").fetchall()
