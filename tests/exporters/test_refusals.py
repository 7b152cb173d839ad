"""What cannot be exported exactly is refused, by name."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

from falcc_exporters.errors import MAX_DEPTH, ExportError
from falcc_exporters.export import check_exportable, export, input_columns
from falcc_exporters.readers import xgboost_trees
from falcc_exporters.scorer import depth
from tests.exporters.catalogue import fitted

Y = np.arange(120) % 2


class Contrary(DecisionTreeClassifier):
    def predict(self, X):
        return 1 - super().predict(X)


class Doubling(StandardScaler):
    def transform(self, X):
        return 2 * super().transform(X)


class Reversing(SelectKBest):
    def transform(self, X):
        return super().transform(X)[:, ::-1]


class Cautious(Pipeline):
    def predict(self, X):
        return self.predict_proba(X)[:, 1] > 0.9


def own_loss(truth, scores):
    return scores - truth, np.ones_like(scores)


def before_tree(*steps):
    return make_pipeline(*steps, DecisionTreeClassifier())


def frame(*values, dtype=None):
    return pd.DataFrame({"x": pd.Series(list(values) * (len(Y) // len(values)), dtype=dtype)})


def lightgbm(**options):
    return LGBMClassifier(n_estimators=2, min_data_per_group=1, verbose=-1, n_jobs=1, **options)


def xgboost(**options):
    return XGBClassifier(n_estimators=2, n_jobs=1, **options)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SVC(), "SVC cannot be exported. Supported .*LGBMClassifier.*RandomForestClassifier"),
        (DecisionTreeRegressor(), "DecisionTreeRegressor cannot"),
        (None, "NoneType cannot"),
        (make_pipeline(StandardScaler()), "StandardScaler cannot"),
        (Contrary(), "Contrary overrides DecisionTreeClassifier.predict"),
        (Cautious([("model", LogisticRegression())]), "Cautious overrides Pipeline.predict"),
        (AdaBoostClassifier(Contrary()), "Contrary overrides"),
        (AdaBoostClassifier(LogisticRegression()), "over LogisticRegression"),
        (GradientBoostingClassifier(init=LogisticRegression()), "init=LogisticRegression"),
        (before_tree(PCA()), "step PCA .*Supported steps are StandardScaler"),
        (before_tree(Doubling()), "Doubling overrides StandardScaler.transform"),
        (before_tree(Reversing()), "Reversing overrides SelectKBest.transform"),
        (before_tree(FunctionTransformer(np.log)), "step FunctionTransformer"),
        (before_tree(make_column_transformer((make_pipeline(PCA()), [0]))), "step PCA"),
        (before_tree(make_column_transformer(("drop", [0]), remainder=PCA())), "step PCA"),
        (
            before_tree(ColumnTransformer([], transformer_weights={"a": 2})),
            "transformer_weights",
        ),
        (before_tree(SimpleImputer(missing_values=-1)), "missing_values=-1"),
        (before_tree(StandardScaler(), OneHotEncoder()), "OneHotEncoder after a scaler"),
        (make_pipeline(MinMaxScaler(clip=True), LogisticRegression()), "clip=True"),
        (lightgbm(linear_tree=True), "linear_tree=True"),
        (lightgbm(zero_as_missing=True), "zero_as_missing=True"),
        (lightgbm(pred_early_stop=True), "pred_early_stop=True"),
        (lightgbm(objective=own_loss), "objective='own_loss'"),
        (lightgbm(application="multiclass"), "application='multiclass'"),
        (xgboost(booster="gblinear"), "booster='gblinear'"),
        (xgboost(objective=own_loss), "objective='own_loss'"),
        (xgboost(objective="binary:logitraw"), "objective='binary:logitraw'"),
        (xgboost(missing=-999), "missing=-999"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_before_fitting(estimator, message):
    with pytest.raises(ExportError, match=message):
        check_exportable(estimator)
    with pytest.raises(ExportError, match=message):
        export(estimator)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize(
    ("estimator", "X", "y", "message"),
    [
        (LogisticRegression(), frame(0, 1), np.arange(120) % 3, "3 classes"),
        (DecisionTreeClassifier(), frame(0, 1), Y * 0, "1 classes"),
        (RandomForestClassifier(2), frame(0, 1), np.c_[Y, Y], "several labels"),
        (xgboost(), frame(0, 1), np.c_[Y, Y], "several labels"),
        (xgboost(enable_categorical=True), frame("Ä", "b", dtype="category"), Y, "non-ASCII"),
        (
            xgboost(enable_categorical=True, feature_types=["c"]),
            frame(0, 1),
            Y,
            "'x' is split as a category",
        ),
        (lightgbm(), frame("a", "b", dtype=pd.CategoricalDtype(ordered=True)), Y, "unordered"),
        (before_tree(OneHotEncoder()), frame("a", None, np.nan, dtype=object), Y, "None from NaN"),
        (
            before_tree(SimpleImputer(strategy="constant"), OneHotEncoder()),
            frame("a", None, dtype=object),
            Y,
            "None from NaN",
        ),
        (before_tree(OneHotEncoder()), frame(1, 2**53 + 1), Y, "category 9007199254740993"),
        (
            before_tree(OneHotEncoder()),
            frame(pd.Timestamp(2020, 1, 1).date(), pd.Timestamp(2021, 1, 1).date()),
            Y,
            "category datetime.date",
        ),
        (
            before_tree(make_column_transformer((StandardScaler(), [0])), OneHotEncoder()),
            frame(0, 1),
            Y,
            "'x' is scaled and then read as categories",
        ),
        (
            before_tree(OneHotEncoder(dtype=np.float32), StandardScaler(with_mean=False)),
            frame(0, 1),
            Y,
            "fewer than 64 bits",
        ),
        (before_tree(StandardScaler()), frame(np.nan), Y, "'x' had no values"),
        (
            before_tree(SimpleImputer(strategy="constant")),
            frame(0, 1, dtype=object),
            Y,
            "fills it with 'missing_value'",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_once_fitted(estimator, X, y, message):
    check_exportable(estimator)
    estimator.fit(X, y)
    with pytest.raises(ExportError, match=message):
        check_exportable(estimator)


def test_lightgbm_categories_given_as_plain_numbers():
    model = lightgbm().fit(frame(0, 1), Y, categorical_feature=["x"])
    with pytest.raises(ExportError, match="'x' is split as a category"):
        export(model)


@pytest.mark.parametrize("option", ["linear_tree", "zero_as_missing"])
def test_lightgbm_trees_inherited_from_a_refused_model(option):
    start = lightgbm(**{option: True}).fit(frame(0, 1, 2, 3), Y)
    model = lightgbm().fit(frame(0, 1, 2, 3), Y, init_model=start)
    with pytest.raises(ExportError, match=option):
        export(model)


def test_the_depth_limit():
    X, y = np.arange(2000.0)[:, None], np.arange(2000) % 2
    at_limit = DecisionTreeClassifier(max_depth=MAX_DEPTH).fit(X, y)
    assert depth(export(at_limit, ["x"]).trees[0]) == MAX_DEPTH
    with pytest.raises(ExportError, match=r"DecisionTreeClassifier .* limit of 100"):
        export(DecisionTreeClassifier().fit(X, y), ["x"])


def test_sparse_xgboost_that_would_grow_too_large(monkeypatch):
    monkeypatch.setattr(xgboost_trees, "MAX_GROWTH", 1)
    with pytest.raises(ExportError, match="sparse_threshold=0"):
        export(fitted("sparse_xgboost"))


def test_an_unfitted_estimator():
    with pytest.raises(ExportError, match="LogisticRegression is not fitted"):
        export(make_pipeline(StandardScaler(), LogisticRegression()))


@pytest.mark.parametrize("columns", [None, ["a"], ["a", "b", "c"]])
def test_inputs_that_are_not_all_named(columns):
    with pytest.raises(ExportError, match="fitted on 2 columns without names"):
        export(DecisionTreeClassifier().fit(np.eye(2), [0, 1]), columns)


def test_steps_that_were_fitted_apart():
    model = LogisticRegression().fit(np.eye(2), [0, 1])
    with pytest.raises(ExportError, match="steps before it give 1"):
        export(make_pipeline(StandardScaler().fit(frame(0, 1)), model))


def test_a_lightgbm_name_that_fits_two_columns():
    with pytest.raises(ExportError, match="could be any of"):
        input_columns(fitted("lightgbm"), ["net balance", "net_balance"])
