"""Give one table to training in each way that a user can."""

import duckdb
import pytest

import falcc_db
from falcc_db import FalccClassifier
from falcc_db.engines.lookup import engine_for
from falcc_db.sources.sampling import pull_table
from falcc_db.training.data.frames import as_table
from falcc_db.training.data.intake import take_in
from tests.support import sweep

every_route = pytest.mark.parametrize("route", ["frame", "table", "sample"])
one_route_then_all = pytest.mark.parametrize(
    "route", sweep(["frame", "table", "sample"], quick=[2])
)
"""For a test that trains a whole model on each route. A sample is the longest of them."""
SAMPLED_SHARE = 0.6


def _max_rows(route, table):
    return int(SAMPLED_SHARE * len(table)) if route == "sample" else None


def trained(route, table, sensitive="sex", **options):
    """One region is enough to show what was taken in, and is quicker to fit."""
    options = {"n_regions": 1} | options
    if route == "frame":
        X, y = table.drop(columns="approved"), table.approved
        return FalccClassifier(sensitive, **options).fit(X, y)
    with duckdb.connect() as conn:
        conn.from_df(table).create("history")
        options |= {"label": "approved", "max_rows": _max_rows(route, table)}
        return falcc_db.train(conn, "history", sensitive=sensitive, **options)


def taken_in(route, table, sensitive="sex", **options):
    """The sample and the remarks that training would start from. No model is fitted."""
    checked = FalccClassifier(sensitive, **options).checked_options()
    if route == "frame":
        return take_in(as_table(table.drop(columns="approved"), table.approved, None), checked, [])
    with duckdb.connect() as conn:
        conn.from_df(table).create("history")
        pulled = pull_table(
            engine_for(conn), "history", "approved", checked, _max_rows(route, table)
        )
    return take_in(pulled, checked, [])


def features(route, table, **options):
    return {column.name: column for column in taken_in(route, table, **options)[0].features}
