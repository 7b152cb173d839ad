"""A booster does not keep all that it was fitted with. It is then read rightly, or refused."""

import json

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from xgboost import XGBClassifier

import falcc_db
from falcc_exporters.boosters import as_classifier, load_classifier
from falcc_exporters.checking import checked_export
from falcc_exporters.errors import ExportError
from falcc_exporters.readers import xgboost_trees

ROWS = 1000
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"income": RANDOM.normal(size=ROWS), "owner": RANDOM.integers(2, size=ROWS)})
GRADE, CHANNEL = RANDOM.integers(5, size=ROWS), RANDOM.integers(4, size=ROWS)
OFFSET, WEIGHTS = RANDOM.normal(0, 1.5, ROWS), RANDOM.uniform(20, 200, ROWS)
MERIT = (X.income + GRADE + 2 * (CHANNEL % 2) + OFFSET + RANDOM.logistic(size=ROWS)).to_numpy()
Y, HALF, FIFTH, FEW = (
    (np.quantile(MERIT, share) < MERIT).astype(int) for share in (0.683, 0.5, 0.8, 0.95)
)
SEX = RANDOM.choice(["F", "M"], ROWS)


def lightgbm(**options):
    return LGBMClassifier(n_estimators=10, min_data_per_group=5, verbose=-1, n_jobs=1, **options)


def xgboost(**options):
    return XGBClassifier(n_estimators=20, max_depth=3, enable_categorical=True, n_jobs=1, **options)


def histogram():
    return HistGradientBoostingClassifier(max_iter=10)


def category(codes, values, ordered=False):
    return pd.Categorical.from_codes(codes, values, ordered)


def plain(frame):
    """The rows as a database gives them, with no category dtype."""
    return frame.astype(object).infer_objects()


def assert_decides_as_fitted(model, frame, rows):
    scores = checked_export(model, rows).score(rows)
    np.testing.assert_array_equal(scores > 0, model.predict(frame))


@pytest.mark.parametrize(
    "grades", [[1, 2, 3, 4, 5], [4, 3, 2, 1, 0], [10, 20, 30, 40, 50], "ABCDE"]
)
@pytest.mark.parametrize("first_channel", [0, 1])
@pytest.mark.parametrize("order", [1, -1])
def test_lightgbm_with_the_categories_of_another_column_is_refused(grades, first_channel, order):
    frame = X.assign(grade=category(GRADE, list(grades), True), channel=CHANNEL + first_channel)
    frame = frame.iloc[:, ::order]
    model = lightgbm().fit(frame, Y, categorical_feature=["channel"])
    for rows in (frame, plain(frame)):
        with pytest.raises(falcc_db.OptionError, match="to column 'channel' or to 'grade'"):
            falcc_db.FalccClassifier("sex", pool=[model]).fit(rows.assign(sex=SEX), Y)


@pytest.mark.parametrize(
    "grades", [[0, 1, 2, 3, 4], [1, 2, 3, 4, 5], [50, 10, 20, 40, 30], "EDCBA"]
)
@pytest.mark.parametrize("make", [lightgbm, xgboost, histogram])
def test_categories_beside_small_integers_are_read_from_plain_columns(make, grades):
    frame = X.assign(channel=CHANNEL, grade=category(GRADE, list(grades)))
    assert_decides_as_fitted(make().fit(frame, Y), frame, plain(frame))


def test_the_dtype_settles_which_column_lightgbm_meant():
    frame = X.assign(grade=category(GRADE // 3, [1, 0]))
    model = lightgbm().fit(frame, Y)
    assert_decides_as_fitted(model, frame, frame)
    with pytest.raises(ExportError, match="to column 'grade' or to 'owner'"):
        checked_export(model, plain(frame))


@pytest.mark.parametrize(
    "model",
    [
        xgboost(),
        xgboost(feature_types=["q"] * 4),
        histogram(),
        histogram().set_params(categorical_features=["channel"]),
    ],
)
def test_the_other_boosters_know_their_ordered_categories(model):
    frame = X.assign(grade=category(GRADE, [5, 4, 3, 2, 1], True), channel=CHANNEL)
    assert_decides_as_fitted(model.fit(frame, Y), frame, plain(frame))


@pytest.mark.parametrize("make", [lightgbm, xgboost])
def test_codes_in_place_of_the_categories_are_refused(make):
    model = make().fit(X.assign(grade=category(GRADE, list("ABCDE"))), Y)
    with pytest.raises(ExportError, match="'grade' holds none of the categories"):
        checked_export(model, X.assign(grade=GRADE))


def test_categories_that_were_read_in_a_wrong_order_are_caught(monkeypatch):
    frame = X.assign(grade=category(GRADE, list("ABCDE")))
    model = xgboost().fit(frame, Y)
    right = xgboost_trees.pairwise
    monkeypatch.setattr(xgboost_trees, "pairwise", lambda offsets: list(right(offsets))[::-1])
    with pytest.raises(ExportError, match="the export differs"):
        checked_export(model, plain(frame))


def test_a_categorical_model_of_xgboost_2_is_told_its_release(tmp_path):
    frame = X.assign(grade=category(GRADE, list("ABCDE")))
    saved = json.loads(xgboost().fit(frame, Y).get_booster().save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]
    (tmp_path / "old.json").write_text(json.dumps(saved | {"version": [2, 1, 4]}))
    with pytest.raises(ExportError, match=r"'grade' .* only since release 3\.1"):
        checked_export(load_classifier(tmp_path / "old.json"), frame)


def every_form(model, folder):
    booster = model.booster_ if isinstance(model, LGBMClassifier) else model.get_booster()
    booster.save_model(folder / "model.json")
    return model, as_classifier(booster), load_classifier(folder / "model.json")


@pytest.mark.parametrize(
    ("model", "argument", "labels"),
    [
        (lightgbm(), "init_score", Y),
        (lightgbm(), "init_score", HALF),
        (lightgbm(subsample=0.7, subsample_freq=1, objective="cross_entropy"), "init_score", Y),
        (xgboost(), "base_margin", Y),
        (xgboost(subsample=0.8, learning_rate=0.05), "base_margin", FEW),
    ],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_a_booster_that_shows_an_offset_is_refused(model, argument, labels, weights, tmp_path):
    model.fit(X, labels, sample_weight=weights, **{argument: OFFSET})
    for form in every_form(model, tmp_path):
        with pytest.raises(falcc_db.OptionError, match=f"fitted on {argument}.*in a column"):
            falcc_db.FalccClassifier("sex", pool=[form]).fit(X.assign(sex=SEX), labels)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "model",
    [
        lightgbm(reg_lambda=3, reg_alpha=1),
        lightgbm(subsample=0.5, subsample_freq=1, scale_pos_weight=3, sigmoid=2),
        lightgbm(class_weight="balanced"),
        lightgbm(boost_from_average=False),
        lightgbm(boosting_type="dart", drop_rate=0.9, skip_drop=0),
        xgboost(subsample=0.5),
        xgboost(scale_pos_weight=3, reg_lambda=50),
        xgboost(base_score=0.2),
    ],
)
def test_no_other_way_of_fitting_is_taken_for_an_offset(model, tmp_path):
    for labels, weights in [(Y, None), (HALF, None), (FIFTH, None), (FEW, WEIGHTS)]:
        for form in every_form(model.fit(X, labels, sample_weight=weights), tmp_path):
            assert_decides_as_fitted(form, X, X)
