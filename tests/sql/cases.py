"""Models of random tables, each trained once for all the tests that try it."""

from dataclasses import dataclass
from functools import cache

import duckdb
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import falcc_db
from tests.sql.random_tables import RandomTable
from tests.support import learned_from

POOLS = {
    "auto": {},
    "adaboost": {"pool": "adaboost", "proxy": "reweigh", "n_regions": "log_means"},
    "random_forest": {"pool": "random_forest", "proxy": "remove", "n_regions": 3},
    "adafair": {"pool": "adafair"},
    "own": {"pool": [HistGradientBoostingClassifier(max_iter=8), LogisticRegression()]},
}


@dataclass(frozen=True)
class Case:
    table: RandomTable
    options: dict
    model: falcc_db.FalccClassifier
    applicants: dict


def trained(table, options):
    with duckdb.connect() as conn:
        table.create_history(conn)
        model = learned_from(conn, **table.roles, **options)
    return Case(table, options, model, table.applicants())


@cache
def random_case(pool, seed):
    options = {
        "n_regions": 1 + seed % 4,
        "on_unknown": "decide" if seed % 3 == 1 else "abstain",
        "blind": seed % 5 == 2,
        "allow_proxies": pool != "auto",
    }
    return trained(RandomTable(seed), options | POOLS[pool])
