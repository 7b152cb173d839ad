import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import falcc_db
from falcc_db import DataError, FalccClassifier, OptionError
from falcc_db.training import parallel
from tests.support import learned, loan_model, loans


@pytest.mark.thorough
def test_the_same_seed_gives_the_same_model_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 5)
    again = clone(loan_model()).fit(*loans())
    assert again.record.to_json() == loan_model().record.to_json()


@pytest.mark.thorough
def test_measuring_a_model_does_not_change_it_but_another_seed_does():
    model, rows = FalccClassifier("sex").fit(*loans(300)).model_, loans(300)
    assert learned(*rows, "sex").model_ == model
    assert learned(*rows, "sex", random_state=1).model_ != model


def test_a_clone_is_unfitted_and_keeps_the_options():
    copy = clone(loan_model(blind=True))
    assert copy.get_params() == loan_model(blind=True).get_params()
    with pytest.raises(NotFittedError):
        copy.predict(loans()[0])


@pytest.mark.thorough
def test_pipelines_cross_validation_and_grid_search():
    X, y = loans(600)
    pipeline = make_pipeline(FunctionTransformer(), FalccClassifier("sex"))
    assert cross_val_score(pipeline, X, y, cv=2, scoring="roc_auc").min() > 0.7
    search = GridSearchCV(FalccClassifier("sex"), {"n_regions": [1, 2]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.65
    assert len(search.best_estimator_.model_.regions) == search.best_params_["n_regions"]


def test_an_array_names_its_sensitive_columns_by_position():
    X, y = loans(600)
    array = np.column_stack([X.sex == "F", X.income, X.debt_ratio])
    pipeline = make_pipeline(StandardScaler(), FalccClassifier(sensitive=[0])).fit(array, y)
    assert pipeline.score(array, y) > 0.65
    with pytest.raises(DataError, match="2 columns, but had 3"):
        pipeline[-1].predict(array[:, 1:])


def test_saving_and_pickling_keep_the_decisions(tmp_path):
    X, _ = loans(500, seed=3)
    loan_model().save(tmp_path / "model.json")
    for copy in (falcc_db.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(loan_model()))):
        assert copy.record == loan_model().record
        assert np.array_equal(copy.decision_function(X), loan_model().decision_function(X))
    assert falcc_db.load(tmp_path / "model.json").get_params()["sensitive"] == ["sex", "race"]


def test_the_summary_compares_with_a_constant_and_an_unconstrained_model():
    summary = loan_model().summary_
    assert (summary.rows, summary.held_out) == (2000, 400)
    assert summary.model.accuracy > summary.constant.accuracy + 0.15
    assert (summary.constant.recall, summary.constant.global_bias) == (0, 0)
    assert sum(group.people for group in summary.groups) == 400
    for words in ("unconstrained", "constant answer", "local bias", "sex=F, race=Asian"):
        assert words in str(summary)


@pytest.mark.thorough
def test_sample_weights_count():
    X, y = loans(1000)
    heavy_yes = learned(X, y, "sex", sample_weight=np.where(y, 5, 1))
    assert heavy_yes.predict(X).mean() > 0.75


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitive": []}, "sensitive=.*at least one column"),
        ({"metric": "parity"}, "metric='parity'.*demographic_parity"),
        ({"accuracy_weight": 2}, "accuracy_weight=2.*less than or equal to 1"),
        ({"n_regions": 0}, "n_regions=0.*whole number from 1"),
        ({"pool": "xgboost"}, "'xgboost' is neither a column.*the pools auto"),
        ({"metric": "equal_opportunity"}, "favorable"),
        ({"min_impact_ratio": 0.8}, "favorable"),
        ({"favorable": "maybe"}, "'maybe' is not a value of the label 'approved'"),
        ({"per_group": True}, "per_group needs"),
        ({"exclude": ["sex"]}, "'sex' is needed"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(OptionError, match=message):
        FalccClassifier(**{"sensitive": "sex", **options}).fit(*loans(200))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X.drop(columns="sex"), y), "'sex' is missing.*race, area"),
        (lambda X, y: (X[:0], y[:0]), "no rows"),
        (lambda X, y: (X[:12], y[:12]), "Too few rows"),
        (lambda X, y: (X, y[:5]), "one label for each row"),
        (lambda X, y: (X, y | True), "exactly two values, but has 1"),
        (lambda X, y: (X, np.arange(len(y)) % 3), r"has 3 \('0', '1', '2'\)"),
        (lambda X, y: (X.assign(approved=y), y), "holds the label"),
        (lambda X, y: (X.assign(Income=1), y), "2 columns are named"),
        (lambda X, y: (X.assign(job=[1, "a"] * 100), y), "'job' mixes text"),
        (lambda X, y: (X[["sex"]], y), "No column is left"),
        (lambda X, y: (X.assign(sex=np.arange(200)), y), "No sensitive group has 20"),
    ],
)
def test_a_bad_table_is_named(change, message):
    with pytest.raises(DataError, match=message):
        FalccClassifier("sex").fit(*change(*loans(200)))


def test_a_blind_model_needs_no_sensitive_column():
    X, _ = loans(300, seed=2)
    model = loan_model(blind=True)
    without = model.predict(X.drop(columns=["sex", "race"]))
    assert np.array_equal(without, model.predict(X.assign(sex="X")))


def test_decide_keeps_the_index_and_takes_no_rows():
    X, _ = loans(5, seed=2)
    assert loan_model().decide(X.set_axis(list("abcde"))).index.tolist() == list("abcde")
    assert loan_model().predict(X[:0]).shape == (0,)
    assert isinstance(loan_model().decide(X[:0]), pd.DataFrame)
