"""Searches, calibrators, tuned thresholds and native boosters decide as they do themselves."""

import pickle

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from falcc_exporters.boosters import as_classifier, load_classifier
from falcc_exporters.errors import ExportError
from falcc_exporters.wrappers import AVERAGING_TOLERANCE, export_wrapped, models_in
from tests.exporters.catalogue import ESTIMATORS, NUMBERS, example_frame, fitted, inputs

FRAME, Y = example_frame()
X = FRAME[NUMBERS]
WITH_CITY = inputs("xgboost_categories", FRAME)
PLAIN = FRAME[list(WITH_CITY)]


def biased(name):
    """A model whose own boundary is far from where a calibrator puts it."""
    return clone(ESTIMATORS[name]).set_params(scale_pos_weight=4)


def linear(classifier):
    return make_pipeline(SimpleImputer(), StandardScaler(), classifier)


WRAPPED = {
    "search": GridSearchCV(ESTIMATORS["lightgbm"], {"num_leaves": [2, 6]}, cv=2),
    "search of a pipeline": GridSearchCV(
        linear(LogisticRegression()), {"logisticregression__C": [0.01, 1]}, cv=2
    ),
    "search in a pipeline": linear(GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2)),
    "frozen": FrozenEstimator(fitted("histogram")),
    "sigmoid": CalibratedClassifierCV(biased("xgboost"), cv=2, ensemble=False),
    "isotonic": CalibratedClassifierCV(biased("lightgbm"), method="isotonic", cv=2, ensemble=False),
    "calibrated later": CalibratedClassifierCV(FrozenEstimator(fitted("extra_trees"))),
    "tuned": TunedThresholdClassifierCV(ESTIMATORS["histogram"], scoring="f1", cv=2),
    "fixed for the first class": FixedThresholdClassifier(
        ESTIMATORS["xgboost"], threshold=0.7, pos_label=0
    ),
    "fixed above everyone": FixedThresholdClassifier(ESTIMATORS["lightgbm"], threshold=0.999),
    "nested": FixedThresholdClassifier(
        GridSearchCV(linear(LogisticRegression()), {"logisticregression__C": [1]}, cv=2),
        threshold=0.2,
    ),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapper_decides_at_zero(name):
    wrapper = clone(WRAPPED[name]).fit(X, Y)
    scorer = export_wrapped(wrapper, X)
    np.testing.assert_array_equal(scorer.score(X) > 0, wrapper.predict(X))
    fresh = example_frame(seed=1)[0][NUMBERS]
    assert np.mean((scorer.score(fresh) > 0) != wrapper.predict(fresh)) < 0.01


@pytest.mark.thorough
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_the_folds_of_a_calibrator_are_summed_and_keep_its_rate(method):
    wrapper = CalibratedClassifierCV(biased("lightgbm"), method=method, cv=3).fit(WITH_CITY, Y)
    scores = export_wrapped(wrapper, PLAIN).score(PLAIN)
    assert np.mean(scores > 0) == pytest.approx(wrapper.predict(WITH_CITY).mean(), abs=0.01)
    assert np.mean((scores > 0) != wrapper.predict(WITH_CITY)) <= AVERAGING_TOLERANCE


def test_a_wrapper_that_is_no_cut_off_is_refused():
    reversing = CalibratedClassifierCV(FrozenEstimator(fitted("histogram"))).fit(X, 1 - Y)
    with pytest.raises(ExportError, match="inside CalibratedClassifierCV repeats its decisions"):
        export_wrapped(reversing, X)


@pytest.mark.parametrize("name", ["search", "sigmoid", "tuned"])
def test_an_unfitted_wrapper_is_refused(name):
    with pytest.raises(ExportError, match="CV holds no fitted model"):
        models_in(WRAPPED[name])


def native(library, objective=None, **options):
    """A booster that stopped early, and its own margins."""
    held_out, truth = example_frame(seed=1)
    watched = inputs("xgboost_categories", held_out)
    if library == "lightgbm":
        settings = {"objective": objective or "binary", "learning_rate": 0.8, "verbose": -1}
        booster = lightgbm.train(
            settings | {"num_threads": 1, "early_stopping_round": 3} | options,
            lightgbm.Dataset(WITH_CITY, Y),
            valid_sets=[lightgbm.Dataset(watched, truth)],
        )
        return booster, booster.predict(WITH_CITY, raw_score=True)
    data = xgboost.DMatrix(WITH_CITY, Y, enable_categorical=True)
    booster = xgboost.train(
        {"objective": objective or "binary:logistic", "eta": 0.8, "nthread": 1} | options,
        data,
        50,
        evals=[(xgboost.DMatrix(watched, truth, enable_categorical=True), "watched")],
        early_stopping_rounds=3,
        verbose_eval=False,
    )
    return booster, booster.predict(data, output_margin=True)


@pytest.mark.parametrize(
    ("library", "file"),
    [
        ("lightgbm", None),
        ("lightgbm", "model.txt"),
        ("lightgbm", "windows.txt"),
        ("xgboost", None),
        ("xgboost", "model.json"),
        ("xgboost", "model.ubj"),
    ],
)
def test_a_native_booster_and_its_file_give_its_own_margins(library, file, tmp_path):
    booster, margins = native(library)
    if file:
        booster.save_model(path := tmp_path / file)
    if file == "windows.txt":
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    classifier = load_classifier(path) if file else as_classifier(booster)
    np.testing.assert_allclose(export_wrapped(classifier, PLAIN).score(PLAIN), margins, atol=1e-5)
    assert booster.best_iteration > 0


def test_the_file_of_a_classifier_that_stopped_early_ends_where_it_does(tmp_path):
    held_out, truth = example_frame(seed=1)
    model = xgboost.XGBClassifier(learning_rate=0.8, early_stopping_rounds=3, n_jobs=1)
    model.fit(X, Y, eval_set=[(held_out[NUMBERS], truth)], verbose=False)
    model.save_model(tmp_path / "model.json")
    scores = export_wrapped(load_classifier(tmp_path / "model.json"), X).score(X)
    np.testing.assert_allclose(scores, model.predict(X, output_margin=True), atol=1e-5)


@pytest.mark.parametrize(
    ("library", "objective"), [("lightgbm", "regression"), ("xgboost", "reg:squarederror")]
)
def test_a_booster_that_is_no_binary_classifier_is_refused(library, objective):
    with pytest.raises(ExportError, match=f"Booster.objective='{objective}'"):
        as_classifier(native(library, objective)[0])


def test_a_file_that_holds_no_whole_booster_is_refused(tmp_path):
    text = fitted("lightgbm").booster_.model_to_string().encode()
    saved = bytes(fitted("xgboost").get_booster().save_raw("json"))
    for content, message in [
        (pickle.dumps(fitted("lightgbm")), "is neither an XGBoost model"),
        (b"", "is neither an XGBoost model"),
        (text[: len(text) // 2], "is damaged"),
        (text.replace(b"num_leaves=", b"leaves="), "is damaged"),
        (saved[: len(saved) // 2], "is damaged"),
        (b'{"format": 2}', "is damaged"),
    ]:
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(ExportError, match=message):
            load_classifier(tmp_path / "model")
