"""Models that are trained once, in DuckDB, and rows to try them on in every engine."""

from dataclasses import replace
from functools import cache

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from falcc_db.datasets import make_loans
from falcc_db.model.model import Member
from falcc_db.schema.columns import Column
from falcc_exporters.scorer import AtMost, Scorer, Split
from tests.audit.building import DEBT_ALONE, built, people
from tests.sql.cases import random_case as random_case
from tests.sql.cases import trained
from tests.sql.random_tables import MAKERS, NAMES, RandomTable
from tests.sql.test_faults import by_hand
from tests.support import with_model

LOAN_TYPES = {
    "id": "BIGINT",
    **dict.fromkeys(["sex", "race", "area", "job"], "VARCHAR"),
    **dict.fromkeys(["income", "debt_ratio", "years_employed"], "DOUBLE"),
    "approved": "BOOLEAN",
}


@cache
def every_type():
    """One model that reads every awkward name and every type, and has an awkward label."""
    table = RandomTable(5)
    rows, free = len(table.labels), [name for name in NAMES if name not in table.types]
    kinds = [kind for kind in MAKERS if kind not in table.types.values()]
    for name, kind in zip(free, [*kinds, *MAKERS], strict=False):
        table.types[name], table.columns[name] = kind, MAKERS[kind](table.random, rows)
    pool = [HistGradientBoostingClassifier(max_iter=6, max_depth=2), LogisticRegression()]
    return trained(table, {"n_regions": 2, "pool": pool})


def always(answer):
    model = by_hand(Scorer.of([Split(AtMost("income", 0), *[1.0 if answer else -1.0] * 2)])).model_
    return with_model(replace(model, features=(Column("income", "number"),)))


def load_loans(database, rows=300, table="applicants"):
    return database.load(table, LOAN_TYPES, make_loans(rows, seed=1).to_dict("list"))


PEOPLE_TYPES = {
    "id": "INTEGER",
    "sex": "VARCHAR",
    **dict.fromkeys(["debt", "pay", "age"], "DOUBLE"),
}


@cache
def by_debt(cutoff=0.0):
    """A small model that gives reasons. The cut-off 0 approves a debt below 5."""
    return built(DEBT_ALONE, pool=(Member(0, cutoff, ""),))


def load_people(database, rows=20, table="t"):
    columns = people(rows).reset_index(names="id").to_dict("list")
    database.create(table, PEOPLE_TYPES, columns)
