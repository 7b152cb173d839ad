"""Rounding, ties, names and the options that change what a library predicts."""

import math

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from falcc_exporters.checking import checked_export
from falcc_exporters.export import export, input_columns
from falcc_exporters.limits import LARGEST, float32_limit, last_passing
from tests.exporters.catalogue import NUMBERS, boundary_rows, example_frame, fitted


def lgbm(**options):
    return lightgbm.LGBMClassifier(**{"n_estimators": 5} | options, verbose=-1, n_jobs=1)


def xgb(**options):
    return XGBClassifier(**{"n_estimators": 5} | options, n_jobs=1)


def column(*values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def decisions(estimator, rows):
    """The exported decisions, once they have been checked against the estimator's own."""
    answers = export(estimator, list(rows)).score(rows) > 0
    assert estimator.classes_[answers.astype(int)].tolist() == estimator.predict(rows).tolist()
    return answers.tolist()


def test_values_that_round_onto_a_split_go_left():
    tree = DecisionTreeClassifier().fit(column(1, 2), ["left", "right"])
    assert decisions(tree, column(1.5, 1.500000001, 1.5000002)) == [False, False, True]


@pytest.mark.parametrize("strict", [False, True])
def test_a_32_bit_limit_is_the_last_double_that_passes(strict):
    random = np.random.default_rng(0)
    doubles = random.normal(size=200) * 10.0 ** random.integers(-44, 37, 200)
    for threshold in [0.0, 1.5, *doubles.tolist(), *doubles.astype(np.float32).tolist()]:
        limit = float32_limit(threshold, strict=strict)
        on, past = (float(np.float32(x)) for x in (limit, math.nextafter(limit, math.inf)))
        assert on < threshold <= past if strict else on <= threshold < past


@pytest.mark.parametrize("guess", [0.0, -1e300, 7.0, math.inf, math.nan])
@pytest.mark.parametrize("limit", [-LARGEST, -2.5, 0.0, 5e-324, 0.1, LARGEST, None])
def test_the_search_over_doubles_does_not_depend_on_its_guess(limit, guess):
    assert last_passing(lambda value: limit is not None and value <= limit, guess) == limit


@pytest.mark.parametrize(
    ("estimator", "second_class"),
    [
        (DecisionTreeClassifier(), False),
        (RandomForestClassifier(3, bootstrap=False), False),
        (GradientBoostingClassifier(n_estimators=3), True),
        (HistGradientBoostingClassifier(max_iter=3), False),
        (LogisticRegression(), False),
        (lgbm(), False),
        (xgb(), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_tie_goes_as_in_the_library(estimator, second_class):
    estimator.fit(column(0.0, 0.0, 0.0, 0.0), [0, 1, 0, 1])
    assert decisions(estimator, column(0.0)) == [second_class]


def test_a_split_vote_of_a_forest_is_exactly_zero():
    rows = example_frame(seed=1)[0][NUMBERS]
    forest = fitted("random_forest")
    tied = forest.predict_proba(rows)[:, 1] == 0.5
    assert tied.any()
    assert not export(forest).score(rows)[tied].any()


def test_a_leaf_that_leads_by_one_bit_keeps_its_class():
    rows = column(0, 0, 1)
    tree = DecisionTreeClassifier().fit(rows, [0, 1, 0], sample_weight=[1, 1 + 2**-52, 1])
    assert decisions(tree, rows) == [True, True, False]


def test_adaboost_that_stops_at_a_perfect_tree():
    rows = column(0, 1)
    assert decisions(AdaBoostClassifier().fit(rows, [0, 1]), rows) == [False, True]


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "dart"])
def test_early_stopping_ends_at_the_best_iteration(library):
    (frame, y), (held_out, truth) = example_frame(), example_frame(seed=1)
    X, watched = frame[NUMBERS], held_out[NUMBERS]
    if library == "lightgbm":
        stop = lightgbm.early_stopping(5, verbose=False)
        model = lgbm(n_estimators=50, learning_rate=0.8)
        model.fit(X, y, eval_set=[(watched, truth)], callbacks=[stop])
        expected = model.predict(watched, raw_score=True)
    else:
        options = {"booster": "dart", "rate_drop": 0.2} if library == "dart" else {}
        model = xgb(n_estimators=50, learning_rate=0.8, early_stopping_rounds=5, **options)
        model.fit(X, y, eval_set=[(watched, truth)], verbose=False)
        expected = model.predict(watched, output_margin=True)

    scorer = export(model, NUMBERS)

    assert len(scorer.trees) < 40
    np.testing.assert_allclose(scorer.score(watched), expected, atol=1e-5)


def test_lightgbm_reads_tiny_values_as_zero():
    model = lgbm(learning_rate=1).fit(column(*[-1.0, 0.0, 1.0] * 40), [0, 1, 0] * 40)
    tiny = float(np.float32(1e-35))
    rows = column(math.nextafter(-tiny, -1), -tiny, tiny, math.nextafter(tiny, 1))
    assert decisions(model, rows) == [False, True, True, False]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64"])
@pytest.mark.parametrize(
    "model",
    [lgbm(min_data_per_group=1), xgb(enable_categorical=True), HistGradientBoostingClassifier()],
    ids=lambda model: type(model).__name__,
)
def test_native_categories_that_are_numbers(model, dtype):
    values = np.array([7, 3, min(np.iinfo(dtype).max, 2**40), 0] * 40, dtype)
    rows = pd.DataFrame({"x": pd.Categorical(values)})
    model.fit(rows, [1, 0, 1, 0] * 40)
    plain = rows.astype(float)
    assert (checked_export(model, plain).score(plain) > 0).tolist() == [True, False] * 80


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()])
@pytest.mark.parametrize(
    ("values", "dtype", "as_scored"),
    [
        (["a", None, "b"], object, ["a", np.nan, "b"]),
        ([False, True, False], bool, [0.0, 1.0, 0.0]),
        ([1.5, np.nan, 2.0], float, [1.5, np.nan, 2.0]),
    ],
)
def test_missing_values_and_booleans_as_categories(encoder, values, dtype, as_scored):
    pipeline = make_pipeline(encoder, DecisionTreeClassifier())
    pipeline.fit(column(*values, dtype=dtype), [0, 1, 0])
    assert (export(pipeline).score(column(*as_scored)) > 0).tolist() == [False, True, False]


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("keep", [False, True])
def test_an_imputer_with_a_column_that_was_empty(keep):
    rows = pd.DataFrame({"empty": np.nan, "x": [1, 2, np.nan, 9]})
    imputer = SimpleImputer(keep_empty_features=keep, add_indicator=True)
    pipeline = make_pipeline(imputer, DecisionTreeClassifier()).fit(rows, [0, 0, 1, 0])
    assert decisions(pipeline, rows) == [False, False, True, False]


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
def test_fitting_on_32_bit_columns_is_exact_for_64_bit_rows(scaler):
    frame, y = example_frame()
    pipeline = make_pipeline(SimpleImputer(), scaler, xgb())
    pipeline.fit(frame[NUMBERS].astype(np.float32), y)
    scorer = export(pipeline)
    rows = pd.concat([frame, boundary_rows(scorer, frame)])[NUMBERS]
    expected = pipeline.predict(rows, output_margin=True)
    np.testing.assert_allclose(scorer.score(rows), expected, atol=1e-5)


def test_logistic_regression_with_more_weights_than_python_has_stack():
    rows = column(*(f"value {number}" for number in range(1100)))
    pipeline = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(rows, [0, 1] * 550)
    pipeline[-1].sparsify()
    assert decisions(pipeline, rows) == [False, True] * 550


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), lgbm(), xgb()], ids=type)
def test_columns_name_the_inputs_only_if_the_estimator_has_no_names(model):
    rows = pd.DataFrame({"a b": np.arange(100.0), "c": 0.0})
    y = rows["a b"] > 50

    assert input_columns(model.fit(rows.to_numpy(), y)) is None
    assert export(model, ["first", "second"]).columns == {"first"}
    assert input_columns(model.fit(rows, y), ["c", "extra", "a b"]) == ["a b", "c"]
    assert export(model, ["c", "extra", "a b"]).columns == {"a b"}


def test_a_pipeline_is_named_by_its_first_real_step():
    frame, y = example_frame()
    branches = make_column_transformer(("passthrough", ["age"]))
    pipeline = make_pipeline("passthrough", branches, LogisticRegression()).fit(frame, y)
    assert input_columns(pipeline) == list(frame)
    assert export(pipeline).columns == {"age"}


def test_a_subclass_that_only_changes_fitting_is_exported():
    class Flipped(DecisionTreeClassifier):
        def fit(self, X, y):
            return super().fit(X, y[::-1])

    assert decisions(Flipped().fit(column(0, 1), [0, 1]), column(0, 1)) == [True, False]
