"""With distill, the small default model learns from the user's own and takes its place."""

from functools import cache

import duckdb
import numpy as np
import pytest
from click.testing import CliRunner
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import falcc_db
from falcc_db import FalccClassifier, OptionError
from falcc_db.cli import main
from falcc_db.compiler.passes import count_splits
from falcc_db.database import deployment
from falcc_db.database.searching import search_options
from falcc_exporters.monotone import is_monotone
from tests.support import assert_parity, install, learned, loans
from tests.training.tables import skewed

COLUMNS = ["skill", "tenure"]


def booster(trees=60):
    return LGBMClassifier(n_estimators=trees, num_leaves=8, n_jobs=1, verbose=-1)


@cache
def teacher():
    X, y = skewed(4000, seed=5)
    return booster().fit(X[COLUMNS], y)


@cache
def fitted(*, distill):
    model = FalccClassifier("sex", pool=[teacher()], distill=distill, n_regions=2)
    return model.fit(*skewed(2000, seed=0))


def test_a_small_model_decides_as_the_large_one_made_fair_does(conn):
    small, exact = fitted(distill=True), fitted(distill=False)
    fresh, truth = skewed(4000, seed=1)
    agreement = np.mean(small.predict(fresh) == exact.predict(fresh))
    assert agreement > 0.93
    assert small.summary_.agreement == pytest.approx(agreement, abs=0.03)
    ours, theirs = (roc_auc_score(truth, m.predict_proba(fresh)[:, 1]) for m in (small, exact))
    assert ours > theirs - 0.005
    assert count_splits(small.model_) < count_splits(exact.model_) / 10
    install(conn, small)
    conn.register("fresh", fresh[:100])
    assert_parity(conn, small, "fresh", fresh[:100])


def test_the_summary_tells_what_was_lost_and_is_stored(tmp_path):
    fitted(distill=True).save(tmp_path / "model.json")
    summary, exact = falcc_db.load(tmp_path / "model.json").summary_, fitted(distill=False).summary_
    assert exact.agreement is None
    assert summary.originals[0] == exact.originals[0]
    assert summary.originals[1].auc == exact.model.auc
    assert f"makes {summary.agreement:.1%} of the decisions" in str(summary)
    assert f"AUC from {exact.model.auc:.3f} to {summary.model.auc:.3f}" in str(summary)
    assert "may have been trained on these rows" not in str(summary)


def test_it_learns_from_the_teacher_and_not_from_the_labels():
    X, y = skewed(1500, seed=0)
    narrow = LogisticRegression().fit(X[["tenure"]], y)
    model = learned(X, y, "sex", pool=[narrow], distill=True, n_regions=1)
    assert np.mean(model.predict(X) == narrow.predict(X[["tenure"]])) > 0.95


@pytest.mark.thorough
def test_a_teacher_that_saw_the_rows_is_pointed_out():
    X, y = skewed(600, seed=0)
    learned_by_heart = booster().set_params(min_child_samples=2, learning_rate=0.5)
    model = FalccClassifier("sex", pool=[learned_by_heart.fit(X[COLUMNS], y)], distill=True)
    assert "may have been trained on these rows" in str(model.fit(X, y).summary_)


def test_only_the_small_model_must_keep_the_rules():
    X, y = skewed(1500, seed=0)
    X = X.assign(sex=X.sex == "M", gender=1.0 * (X.sex == "M") + (X.tenure > 2))
    model = FalccClassifier(
        "sex",
        pool=[booster(20).fit(X, y), LogisticRegression()],
        distill=True,
        blind=True,
        favorable=True,
        monotone={"skill": 1},
        approval_rate=0.3,
        min_impact_ratio=None,
        reasons={"R1": {"columns": COLUMNS, "wording": "Record"}},
    ).fit(X, y)
    assert {column.name for column in model.model_.columns} == set(COLUMNS)
    assert "leaves out gender" in str(model.summary_)
    assert is_monotone(model.model_.scorers[0], "skill", 1)
    assert model.predict(X[COLUMNS]).mean() == pytest.approx(0.3, abs=0.01)
    assert "Record" in falcc_db.explain(model, X[COLUMNS][:50]).to_csv()


@pytest.mark.thorough
def test_a_column_of_scores_teaches_a_model_that_does_not_need_it(tmp_path):
    X, y = skewed(1000, seed=0)
    rating = np.where(X.index % 20, X.skill + X.tenure, 999)
    X.assign(rating=rating, hired=y).to_parquet(tmp_path / "past.parquet")
    db, flags = str(tmp_path / "hiring.duckdb"), "--label hired --sensitive sex --pool rating"
    flags += " --distill --special-codes rating=999"
    result = CliRunner().invoke(
        main, ["train", str(tmp_path / "past.parquet"), "--db", db, *flags.split()]
    )
    assert "This model is distilled" in result.output, result.output
    with duckdb.connect(db) as conn:
        model = falcc_db.load_version(conn, 1)
    assert model.score(X, y) > 0.7
    assert not search_options(model.record, "rating", favorable=True).distill


@pytest.mark.parametrize(
    ("pool", "message"),
    [("auto", "needs a model"), ("adafair", "needs a model"), (["income"], "ordinary columns")],
)
def test_it_needs_a_teacher_and_columns(pool, message):
    X, y = loans(200)
    with pytest.raises(OptionError, match=message):
        FalccClassifier("sex", pool=pool, distill=True).fit(X[["sex", "income"]], y)


@pytest.mark.thorough
def test_deploy_suggests_it_for_a_slow_model(conn, monkeypatch):
    monkeypatch.setattr(deployment, "SLOW_SPLITS", 10)
    X, y = skewed(300, seed=0)
    slow = FalccClassifier("sex", pool=[booster(3).fit(X[COLUMNS], y)], n_regions=1).fit(X, y)
    assert "train with distill" in str(falcc_db.deploy(conn, slow))
    assert falcc_db.deploy(conn, fitted(distill=True)).advice is None
