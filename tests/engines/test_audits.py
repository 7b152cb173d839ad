"""An audit with no model gives the same figures on every engine."""

import datetime

import duckdb
import pandas as pd

import falcc_db
from falcc_db.datasets import make_loans
from tests.engines.databases import DuckDB
from tests.support import as_list

ROWS = make_loans(1200).assign(
    day=lambda t: [datetime.date(2025, 1 + n % 3, 1 + n % 28) for n in t.id],
    age=lambda t: 20 + t.id % 50,
    decision=lambda t: t.approved.map({True: "approve", False: "decline"}).mask(
        t.id % 9 == 0, "refer"
    ),
    repaid=lambda t: t.debt_ratio < 0.3,
    p_red=lambda t: (t.id * 7 % 10) / 10,
    heft=lambda t: 1 + t.id % 4 / 2,
)
TYPES = {
    **dict.fromkeys(["sex", "area", "decision"], "VARCHAR"),
    **dict.fromkeys(["income", "years_employed", "heft", "p_red"], "DOUBLE"),
    "day": "DATE",
    "age": "INTEGER",
    "repaid": "BOOLEAN",
}
ASKED = {
    "decision": "decision",
    "favorable": "approve",
    "sensitive": ["sex", "age"],
    "bands": {"age": [40]},
    "outcome": "repaid",
    "by": "day",
    "weight": "heft",
    "reference": "M",
    "score": "income",
    "group_probabilities": {"team": {"red": "p_red"}},
}


def test_an_audit_with_no_model_gives_the_same_figures(database):
    def audited(where):
        where.load("decisions", TYPES, {name: as_list(ROWS[name]) for name in TYPES})
        return falcc_db.audit(where.conn, "decisions", **ASKED)

    with duckdb.connect() as other:
        expected, found = audited(DuckDB(other)), audited(database)
    assert expected.gaps.adjusted_gap.notna().any()
    assert expected.segments.segment.unique().tolist() == ["2025-01", "2025-02", "2025-03"]
    for name in ("rates", "drift", "decisions", "scores", "calibration", "gaps", "drivers"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))
