"""What `compare` says beyond the flips: what differs, and how both versions do on outcomes."""

import html
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import falcc_db
from falcc_db import FalccClassifier
from falcc_db.datasets import make_loans
from falcc_db.model.model import Member
from tests.audit.building import DEBT_ALONE, blind_model, built, people, store
from tests.engines.cases import load_loans
from tests.formats.pinned import path_of
from tests.support import loan_model

SCRIPT = "<script>alert(1)</script>"


def with_options(model, **options):
    return FalccClassifier.from_record(
        replace(model.record, options=model.record.options | options)
    )


@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_auc_and_cost_equal_pythons_on_those_whom_both_decide(engine, request):
    database = request.getfixturevalue(engine)
    rows, old, new = load_loans(database, 600), loan_model(), blind_model()
    database.run("UPDATE applicants SET sex = NULL WHERE id < 20")
    store(database.conn, old)
    store(database.conn, with_options(new, cost_ratio=4))
    found = falcc_db.compare(database.conn, "applicants", old=1, outcome="approved")
    rows = rows[(rows.id >= 20) & old.decide(rows).falcc_prediction.notna()]
    truth, given = rows.approved.to_numpy(bool), [each.predict(rows) for each in (old, new)]
    aucs = [roc_auc_score(truth, each.predict_proba(rows)[:, 1]) for each in (old, new)]
    costs = [np.mean(4 * (each & ~truth) + (~each & truth)) for each in given]
    assert found.performance.auc.tolist() == pytest.approx(aucs)
    assert found.performance.cost.tolist() == pytest.approx(costs)
    gained = given[1] & ~given[0]
    assert found.swaps.people.gained == gained.sum() == found.gained[0]
    assert found.swaps.unfavorable_rate.gained == pytest.approx(1 - truth[gained].mean())


def test_it_begins_with_what_differs_and_keeps_text_as_text(conn):
    store(conn, blind_model())
    store(conn, with_options(loan_model(), exclude=[SCRIPT], favorable="true"))
    found = falcc_db.compare(conn, make_loans(200), old=1)
    changes = {what: rest for what, *rest in found.changes.to_numpy()}
    assert changes["blind"] == ["true", "false"]
    assert changes["column race"] == ["not read", "read as text"]
    assert "favorable" not in changes
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    assert str(found).splitlines()[2].startswith("what differs")
    assert "newly read the protected column race" in str(found)
    summary = replace(loan_model().summary_, notes=(SCRIPT,))
    for page in (each._repr_html_() for each in (found, summary)):
        assert html.escape(SCRIPT) in page
        assert "<script" not in page
        assert "<td" in page


def by_debt(conn, rows, *cutoffs):
    for cutoff in cutoffs:
        store(conn, built(DEBT_ALONE, pool=(Member(0, cutoff, ""),)))
    return falcc_db.compare(conn, rows, old=1, new=2, outcome="repaid")


def test_with_outcomes_only_for_the_approved_it_says_what_it_cannot_know(conn, tmp_path):
    rows = people()
    rows.assign(repaid=(rows.pay > 3).astype("Int64").where(rows.debt < 5)).to_csv(
        tmp_path / "t.csv", index=False
    )
    found = by_debt(conn, tmp_path / "t.csv", 0.0, -1.0)
    assert found.swaps.loc["gained", ["people", "with_outcome"]].tolist() == [
        (rows.debt == 5).sum(),
        0,
    ]
    assert np.isnan(found.swaps.unfavorable_rate.gained)
    assert "favours 100.0% have an outcome, and of the others 0.0%" in str(found)


def test_nothing_printed_depends_on_the_outcomes_of_a_few_who_would_lose(conn):
    rows = people().query("debt != 4").reset_index(drop=True)
    rows.loc[:3, "debt"] = 4
    rows["repaid"] = (rows.pay > 3).astype(int)
    printed = {
        str(
            by_debt(conn, rows.assign(repaid=rows.repaid.mask(rows.debt == 4, n)), 0.0, 1.0)
        ).partition("\n")[2]
        for n in (0, 1)
    }
    assert len(printed) == 1
    assert "withheld" in printed.pop()


def test_a_version_without_probabilities_has_a_cost_but_no_auc(conn):
    store(conn, falcc_db.load(path_of(1, "default.json")))
    store(conn, loan_model())
    rows = make_loans(200).assign(since=pd.Timestamp("2020-01-01"))
    found = falcc_db.compare(conn, rows, old=1, outcome="approved").performance
    assert found.auc.isna().tolist() == [True, False]
    assert found.cost.notna().all()
