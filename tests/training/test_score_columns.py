"""A score that a team already has, as a column or as a saved booster, is made locally fair."""

import duckdb
import lightgbm
import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import falcc_db
from falcc_db import FalccClassifier, OptionError
from falcc_db.cli import main
from falcc_exporters.export import export
from tests.support import assert_parity, learned, loans
from tests.training.test_own_models import local_disparity, team_model

BUREAU = team_model(LogisticRegression()).fit(*loans(1000, seed=5))
READ = ["income", "debt_ratio"]


def scored(rows, seed=0):
    """The score favours men in cities and women elsewhere. It is missing more for the declined."""
    X, y = loans(rows, seed)
    favour = np.where((X.sex == "M") == (X.area == "city"), 0.8, -0.8)
    X["bureau_score"] = (650 + 50 * (BUREAU.decision_function(X) + favour)).round()
    has_no_file = np.random.default_rng(seed).random(rows) < np.where(y, 0.02, 0.1)
    return X.assign(bureau_score=X.bureau_score.mask(has_no_file)), y


@pytest.fixture(scope="module")
def model():
    return learned(*scored(3000), "sex", pool=["bureau_score"])


@pytest.fixture(scope="module")
def booster():
    X, y = loans(1000, seed=5)
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1, "num_leaves": 6}
    return lightgbm.train(settings | {"learning_rate": 0.5}, lightgbm.Dataset(X[READ], y), 8)


def test_a_column_comes_back_locally_fair_in_sql(model, conn):
    fresh, truth = scored(3000, seed=1)
    plain = fresh.bureau_score > 650
    assert local_disparity(plain, fresh) > 0.15
    assert local_disparity(model.predict(fresh), fresh) < local_disparity(plain, fresh) / 2
    assert model.score(fresh, truth) > np.mean(plain == truth) - 0.03
    assert [scorer.columns for scorer in model.model_.scorers] == [{"bureau_score"}]
    falcc_db.deploy(conn, model)
    conn.register("fresh", fresh[:300])
    assert_parity(conn, model, "fresh", fresh[:300])


def test_people_without_a_score_are_decided_by_how_such_people_fared(model):
    fresh, _ = scored(3000, seed=1)
    assert model.predict(fresh[fresh.bureau_score.isna()]).mean() < 0.1


@pytest.mark.thorough
def test_a_special_code_is_not_read_as_a_score(model):
    X, y = scored(3000)
    coded = X.fillna({"bureau_score": 9999})
    options = {"special_codes": {"bureau_score": [9999]}, "monotone": {"bureau_score": 1}}
    ours = FalccClassifier("sex", pool="bureau_score", favorable=True, n_regions=1, **options).fit(
        coded, y
    )
    np.testing.assert_allclose(
        ours.model_.scorers[0].score(coded), model.model_.scorers[0].score(X)
    )


def test_a_score_may_point_the_other_way_in_any_unit(model):
    def as_risk(X):
        return X.assign(bureau_score=(900 - X.bureau_score) / 1024)

    X, y = scored(3000)
    risk = learned(as_risk(X), y, "sex", pool="Bureau_Score", n_regions=1)
    (theirs,), (ours,) = risk.model_.scorers, model.model_.scorers
    np.testing.assert_allclose(900 + 1024 * theirs.score(as_risk(X)), ours.score(X), rtol=1e-4)
    assert risk.score(as_risk(X), y) > 0.7


@pytest.mark.parametrize(
    ("pool", "options", "message"),
    [
        ("bureau_scores", {}, "neither a column.*Did you mean 'bureau_score'"),
        ("adabost", {}, "nor one of the pools auto, adaboost"),
        (["auto", "bureau_score"], {}, "stand alone"),
        ("job", {}, "'job' must be a column of numbers"),
        ("sex", {}, "'sex' must be a column of numbers that is not sensitive"),
        ("same", {}, "'same' is the same for everyone"),
        ("bureau_score", {"special_codes": {"income": [0]}}, "only a column of scores"),
        ("bureau_score", {"monotone": {"bureau_score": -1}, "favorable": True}, "forbids"),
        ("bureau_score", {"exclude": "bureau_score"}, "cannot be excluded"),
    ],
)
def test_a_column_that_is_no_score_is_refused(pool, options, message):
    X, y = scored(200)
    with pytest.raises(OptionError, match=message):
        FalccClassifier("sex", pool=pool, **options).fit(X.assign(same=1), y)


def test_a_boosters_class_1_is_matched_to_a_label_of_words_by_the_rows(booster):
    X, y = loans(600)
    labels = np.where(y, "approved", "declined")
    assert learned(X, labels, "sex", pool=booster, n_regions=1).score(X, labels) > 0.68


@pytest.mark.thorough
def test_a_fitted_search_gives_the_model_of_its_best_estimator():
    search = GridSearchCV(
        team_model(LogisticRegression()), {"logisticregression__C": [1e-4, 1]}, cv=2
    )
    search.fit(*loans(300, seed=5))
    model = learned(*loans(300), "sex", pool=[search], n_regions=1)
    assert model.model_.scorers == (export(search.best_estimator_),)


@pytest.mark.thorough
def test_the_command_line_takes_a_column_and_a_saved_booster(booster, tmp_path):
    X, y = scored(600)
    X.assign(approved=y).to_csv(tmp_path / "history.csv", index=False)
    booster.save_model(tmp_path / "booster.txt")
    arguments = ["train", tmp_path / "history.csv", "--db", tmp_path / "loans.duckdb"]
    arguments += ["--label", "approved", "--sensitive", "sex", "--n-regions", "1"]
    arguments += ["--pool", "bureau_score", "--pool", tmp_path / "booster.txt"]
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert "Stored as version 1" in result.output
    with duckdb.connect(tmp_path / "loans.duckdb") as conn:
        assert falcc_db.load_version(conn, 1).pool == ["bureau_score", "booster.txt"]


@pytest.mark.thorough
@pytest.mark.parametrize("code", [-1, 1200, 9999])
def test_an_undeclared_code_in_a_score_stands_for_what_its_holders_did(code):
    X, y = scored(1500)
    X.loc[::15, "bureau_score"] = code
    (scorer,) = learned(X, y, "sex", pool=["bureau_score"], n_regions=1).model_.scorers
    scores = scorer.score(X)
    assert np.quantile(scores, 0.1) < scores[0] < np.quantile(scores, 0.9)
