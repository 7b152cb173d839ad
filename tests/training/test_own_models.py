import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from falcc_db import AdaFairClassifier, FalccClassifier, OptionError, deploy, train
from falcc_db.training import fitting
from falcc_exporters import checking
from falcc_exporters.export import export
from falcc_exporters.preprocessing import steps_of
from tests.support import assert_parity, learned, loans, sweep


def team_model(classifier):
    encoder = make_column_transformer(
        (OneHotEncoder(), ["sex", "area", "job"]), (StandardScaler(), ["income", "debt_ratio"])
    )
    return make_pipeline(encoder, classifier)


def numbers_only():
    return make_column_transformer(("passthrough", ["debt_ratio"]), (StandardScaler(), ["income"]))


def local_disparity(decisions, X):
    rates = X.assign(decision=decisions).pivot_table("decision", "area", "sex")
    return (rates.F - rates.M).abs().mean()


@pytest.mark.thorough
def test_a_fitted_model_comes_back_locally_fair_in_sql(conn):
    boosting = HistGradientBoostingClassifier(learning_rate=0.3, max_iter=20)
    theirs = team_model(boosting).fit(*loans(5000, seed=5))
    ours = FalccClassifier("sex", pool=[theirs]).fit(*loans(4000))
    fresh, truth = loans(4000, seed=1)
    assert (
        local_disparity(ours.predict(fresh), fresh)
        < local_disparity(theirs.predict(fresh), fresh) / 2
    )
    assert ours.score(fresh, truth) > theirs.score(fresh, truth) - 0.03
    assert clone(ours).pool[0] is theirs
    deploy(conn, ours)
    conn.register("fresh", fresh[:300])
    assert_parity(conn, ours, "fresh", fresh[:300])


def test_unfitted_models_take_the_table_as_it_is_and_the_better_one_wins():
    pool = [DecisionTreeClassifier(max_depth=1), LogisticRegression(), AdaFairClassifier(2)]
    model = learned(*loans(3000), "sex", pool=pool)
    assert model.score(*loans(2000, seed=1)) > 0.72
    chosen = model.decide(loans()[0]).falcc_model.map(lambda n: model.model_.pool[n].description)
    assert chosen.str.startswith("LogisticRegression").mean() > 0.7
    assert not hasattr(pool[0], "tree_")


def test_a_model_that_was_fitted_on_an_array_reads_the_columns_in_order():
    X, y = loans(1500)
    X = X[["debt_ratio", "income"]].assign(sex=(X.sex == "F") * 1.0)
    theirs = DecisionTreeClassifier(max_depth=4).fit(X.to_numpy(), y)
    assert learned(X, y, "sex", pool=theirs, n_regions=1).score(X, y) > 0.68


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (KNeighborsClassifier(), "KNeighborsClassifier"),
        (make_pipeline(PolynomialFeatures(), LogisticRegression()), "PolynomialFeatures"),
    ],
)
def test_what_cannot_be_exported_is_refused_before_training(estimator, name, monkeypatch):
    monkeypatch.delattr(fitting, "take_in")
    with pytest.raises(OptionError, match=name):
        FalccClassifier("sex", pool=[LogisticRegression(), estimator]).fit(*loans(200))


def test_a_fitted_model_that_does_not_fit_the_job_is_refused():
    X, y = loans(400)
    theirs = team_model(LogisticRegression()).fit(X, y)
    with pytest.raises(OptionError, match="reads the sensitive column 'sex'"):
        FalccClassifier("sex", pool=[theirs], blind=True, allow_proxies=True).fit(X, y)
    in_words = team_model(LogisticRegression()).fit(X, np.where(y, "good", "bad"))
    with pytest.raises(OptionError, match=r"fitted on the classes \['bad', 'good'\]"):
        FalccClassifier("sex", pool=[in_words]).fit(X, y)
    with pytest.raises(ValueError, match="'job' is missing"):
        FalccClassifier("sex", pool=[theirs]).fit(X.drop(columns="job"), y)


def test_a_model_whose_classes_sort_the_other_way_is_turned_round():
    X, y = loans(1000)
    theirs = team_model(LogisticRegression()).fit(X, np.where(y, "10", "9"))
    labels = np.where(y, 10, 9)
    assert learned(X, labels, "sex", pool=[theirs], n_regions=1).score(X, labels) > 0.7


@pytest.mark.thorough
def test_the_summary_warns_of_a_model_that_has_seen_the_rows():
    X, y = loans(600)
    theirs = team_model(RandomForestClassifier(10, random_state=0)).fit(X, y)
    assert "trained on these rows" in str(FalccClassifier("sex", pool=[theirs]).fit(X, y).summary_)


def test_a_model_of_the_opposite_meaning_is_refused():
    X, y = loans(600)
    default_risk = team_model(LogisticRegression()).fit(X, ~y)
    with pytest.raises(OptionError, match="says 'true' for the people whose label is 'false'"):
        FalccClassifier("sex", pool=[default_risk]).fit(X, y)


@pytest.mark.thorough
def test_an_array_may_have_lacked_the_sensitive_column_and_the_summary_shows_the_original():
    X, y = loans(1500)
    theirs = DecisionTreeClassifier(max_depth=3).fit(X[["debt_ratio", "income"]].to_numpy(), y)
    model = FalccClassifier("sex", pool=[theirs]).fit(X[["sex", "debt_ratio", "income"]], y)
    (original,) = model.summary_.originals
    assert original.accuracy > 0.65
    assert "DecisionTreeClassifier as given" in str(model.summary_)


@pytest.mark.thorough
def test_a_model_with_category_columns_trains_from_a_table(conn):
    X, y = loans(600)
    inputs = X[["income", "debt_ratio", "job"]].astype({"job": "category"})
    theirs = LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(inputs, y)
    conn.from_df(X.assign(approved=y)).create("history")
    model = train(conn, "history", label="approved", sensitive="sex", pool=[theirs])
    assert model.score(X, y) > 0.7


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["fitted", "unfitted", "fold", "random_forest"])
def test_every_fit_is_compared_with_its_library(kind, monkeypatch):
    def misread(estimator, columns):
        is_whole = steps_of(estimator)[-1].tree_.n_node_samples[0] >= 0.8 * len(X)
        scorer = export(estimator, columns)
        return scorer if kind == "fold" and is_whole else scorer.negated()

    X, y = loans(200)
    tree = team_model(DecisionTreeClassifier(max_depth=2))
    pool = kind if kind == "random_forest" else [tree.fit(X, y) if kind == "fitted" else tree]
    monkeypatch.setattr(checking, "export", misread)
    with pytest.raises(OptionError, match="DecisionTreeClassifier cannot be exported exactly"):
        FalccClassifier("sex", pool=pool).fit(X, y)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("classifier", "favorable"),
    sweep(
        [
            (XGBClassifier(n_estimators=8, n_jobs=1), True),
            (LGBMClassifier(n_estimators=8, n_jobs=1, verbose=-1), False),
            (make_pipeline(numbers_only(), HistGradientBoostingClassifier(max_iter=8)), True),
        ],
        quick=[2],
    ),
    ids=["xgboost", "lightgbm", "pipeline"],
)
def test_an_unfitted_booster_is_made_monotone(classifier, favorable):
    X, y = loans(300)
    options = {"favorable": favorable, "monotone": {"income": 1, "debt_ratio": -1}}
    model = learned(X, y == favorable, "sex", pool=[classifier], min_impact_ratio=None, **options)
    assert model.score(X, y == favorable) > 0.68
    for change in ({"income": X.income * 1.1}, {"debt_ratio": X.debt_ratio * 0.8}):
        before, after = (
            model.predict_proba(rows)[:, int(favorable)] for rows in (X, X.assign(**change))
        )
        assert (after >= before).all()
        assert (after > before).any()


@pytest.mark.thorough
def test_a_fitted_model_must_be_monotone_already():
    X, y = loans(300)
    model = FalccClassifier("sex", favorable=True, monotone={"income": 1})
    model.set_params(pool=[team_model(LogisticRegression()).fit(X, y)]).fit(X, y)
    tree = team_model(DecisionTreeClassifier(random_state=0)).fit(X, y)
    with pytest.raises(OptionError, match="DecisionTreeClassifier in the pool may count a better"):
        model.set_params(pool=[tree]).fit(X, y)
