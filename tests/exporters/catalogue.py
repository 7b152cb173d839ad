"""Example estimators, a frame to fit them on, and rows that sit on their split points."""

import math
import warnings
from functools import cache

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from xgboost import XGBClassifier, XGBRFClassifier

from falcc_exporters.limits import LARGEST
from falcc_exporters.scorer import AtMost, Columns, Split

COMPLETE = ["age", "net balance", "children", "owner"]
INCOMPLETE = ["income", "debt"]
NUMBERS = COMPLETE + INCOMPLETE
TEXTS = ["job", "city"]
JOBS = ["a:b", "a.b", "O'Neil", "Ärztin", "${x}", "a\\b", "rare", "rarer"]
CITIES = ["north", "south", "east", "west", ""]


def example_frame(rows=600, seed=0):
    """Rows as a scorer reads them, float64 or text, and their 0/1 labels."""
    random = np.random.default_rng(seed)
    job = random.choice(len(JOBS), rows, p=[0.2, 0.2, 0.16, 0.15, 0.14, 0.12, 0.02, 0.01])
    city = random.integers(len(CITIES), size=rows)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows).astype(float),
            "net balance": random.normal(0, 900, rows).round(2) * (random.random(rows) < 0.7),
            "children": random.integers(0, 5, rows).astype(float),
            "owner": random.integers(0, 2, rows).astype(float),
            "income": random.lognormal(10, 0.5, rows).round(2),
            "debt": random.random(rows).round(2),
            "job": np.array(JOBS)[job],
            "city": np.array(CITIES)[city],
        }
    )
    merit = (frame["age"] - 50) / 20 + frame["net balance"] / 700 + frame["owner"] - frame["debt"]
    merit += np.log(frame["income"]) - 11 + 1.5 * (job % 2) + (city % 3 == 1)
    merit += 1.5 * (frame["net balance"] == 0) - 1.5 * (frame["children"] == 2)
    for column, effect in {"income": -2, "debt": 2, "job": 2, "city": -2}.items():
        missing = random.random(rows) < 0.1
        frame[column] = frame[column].mask(missing)
        merit += effect * missing
    return frame, (merit + random.normal(0, 0.7, rows) > 0).to_numpy(int)


def _trees(kind, **options):
    return kind(random_state=0, **options)


def _lightgbm(**options):
    small = {"n_estimators": 8, "num_leaves": 8, "min_data_per_group": 10, "cat_smooth": 1}
    return LGBMClassifier(**small | options, n_jobs=1, random_state=0, verbose=-1)


def _xgboost(kind=XGBClassifier, **options):
    return kind(**{"n_estimators": 8, "max_depth": 4} | options, n_jobs=1, random_state=0)


def _forest():
    return _trees(RandomForestClassifier, n_estimators=6, max_depth=6)


def _logistic():
    return LogisticRegression(max_iter=1000)


def _one_hot(**options):
    return OneHotEncoder(**{"handle_unknown": "ignore"} | options)


def _prepared(model, numbers, texts, **options):
    branches = make_column_transformer(
        (make_pipeline(*numbers), NUMBERS), (make_pipeline(*texts), TEXTS), **options
    )
    return make_pipeline(branches, model)


def _sparse(model, *numbers):
    return _prepared(model, numbers, [_one_hot()], sparse_threshold=1)


_ORDINAL = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, min_frequency=20)
_INFREQUENT = _one_hot(handle_unknown="infrequent_if_exist", min_frequency=20, drop="first")

_ON_COMPLETE_NUMBERS = {
    "adaboost": _trees(AdaBoostClassifier, n_estimators=12),
    "adaboost_deep": _trees(
        AdaBoostClassifier, estimator=ExtraTreeClassifier(max_depth=3), n_estimators=6
    ),
    "gradient_boosting": _trees(GradientBoostingClassifier, n_estimators=8),
    "gradient_boosting_from_zero": _trees(
        GradientBoostingClassifier, n_estimators=8, init="zero", loss="exponential"
    ),
    "logistic": _logistic(),
}
_ON_NUMBERS = {
    "decision_tree": _trees(DecisionTreeClassifier),
    "extra_tree": _trees(ExtraTreeClassifier, max_depth=8, class_weight="balanced"),
    "random_forest": _trees(RandomForestClassifier, n_estimators=4),
    "extra_trees": _trees(ExtraTreesClassifier, n_estimators=5, max_depth=6),
    "histogram": _trees(HistGradientBoostingClassifier, max_iter=8, max_leaf_nodes=8),
    "lightgbm": _lightgbm(),
    "lightgbm_dart": _lightgbm(boosting_type="dart", drop_rate=0.5, skip_drop=0, sigmoid=2),
    "lightgbm_forest": _lightgbm(boosting_type="rf", subsample=0.6, subsample_freq=1),
    "lightgbm_ignoring_missing": _lightgbm(use_missing=False, objective="cross_entropy"),
    "xgboost": _xgboost(),
    "xgboost_dart": _xgboost(booster="dart", rate_drop=0.5, base_score=0.3),
    "xgboost_pruned": _xgboost(tree_method="exact", gamma=4),
    "xgboost_forest": _xgboost(XGBRFClassifier),
    "scaled_twice_tree": make_pipeline(
        RobustScaler(), SimpleImputer(), MinMaxScaler((-3, 5)), _trees(DecisionTreeClassifier)
    ),
    "clipped_xgboost": make_pipeline(MinMaxScaler(clip=True), _xgboost()),
    "selected_adaboost": Pipeline(
        [
            ("nothing", "passthrough"),
            ("impute", SimpleImputer(strategy="median", add_indicator=True)),
            ("rest", make_pipeline(SelectKBest(k=5), _trees(AdaBoostClassifier, n_estimators=8))),
        ]
    ),
    "scaled_logistic_cv": make_pipeline(
        StandardScaler(),
        SimpleImputer(strategy="constant", fill_value=-1),
        LogisticRegressionCV(Cs=2, cv=2, scoring="accuracy"),
    ),
}
_ON_CATEGORIES = {
    "histogram_categories": _trees(HistGradientBoostingClassifier, max_iter=8, max_leaf_nodes=8),
    "lightgbm_categories": _lightgbm(),
    "xgboost_categories": _xgboost(enable_categorical=True, max_cat_to_onehot=1),
}
_ON_EVERYTHING = {
    "one_hot_forest": _prepared(_forest(), [StandardScaler()], [_one_hot()]),
    "one_hot_logistic": _prepared(
        _logistic(),
        [SimpleImputer(add_indicator=True), StandardScaler()],
        [SimpleImputer(strategy="constant"), _one_hot()],
    ),
    "infrequent_logistic": _prepared(
        _logistic(), [SimpleImputer(strategy="most_frequent"), MinMaxScaler()], [_INFREQUENT]
    ),
    "infrequent_gradient_boosting": _prepared(
        _trees(GradientBoostingClassifier, n_estimators=8),
        [SimpleImputer(add_indicator=True), MaxAbsScaler()],
        [SimpleImputer(strategy="most_frequent", add_indicator=True), _INFREQUENT],
    ),
    "ordinal_lightgbm": _prepared(_lightgbm(), [RobustScaler()], [_ORDINAL]),
    "ordinal_logistic": _prepared(
        _logistic(),
        [SimpleImputer(), RobustScaler()],
        [_ORDINAL, SimpleImputer(add_indicator=True), StandardScaler()],
    ),
    "ordinal_histogram": _prepared(
        _trees(HistGradientBoostingClassifier, max_iter=6, categorical_features=[6, 7]),
        [StandardScaler()],
        [_ORDINAL],
    ),
    "sparse_lightgbm": _sparse(_lightgbm(), StandardScaler()),
    "sparse_xgboost": _sparse(_xgboost(), SimpleImputer(strategy="constant")),
    "sparse_scaled_xgboost": _sparse(_xgboost(), MinMaxScaler()),
    "sparse_centred_xgboost": _sparse(_xgboost(), SimpleImputer(), StandardScaler()),
    "sparse_then_imputed_xgboost": _sparse(
        make_pipeline(
            SimpleImputer(strategy="constant", add_indicator=True), MaxAbsScaler(), _xgboost()
        ),
        "passthrough",
    ),
    "nested_forest": make_pipeline(
        make_column_transformer(
            (_one_hot(drop="if_binary", sparse_output=False), ["children", "owner"]),
            ("drop", ["debt"]),
            (StandardScaler(), []),
            (
                make_column_transformer((_one_hot(sparse_output=False), [1]), remainder=_ORDINAL),
                make_column_selector(dtype_exclude="number"),
            ),
            remainder="passthrough",
        ),
        StandardScaler(),
        _forest(),
    ).set_output(transform="pandas"),
}

ESTIMATORS = _ON_COMPLETE_NUMBERS | _ON_NUMBERS | _ON_CATEGORIES | _ON_EVERYTHING


def inputs(name, frame):
    """The columns of an example frame that the named estimator takes, typed as it needs them."""
    if name in _ON_CATEGORIES:
        # XGBoost garbles the non-ASCII job, so it is given the city alone.
        texts = {"city": CITIES} if "xgboost" in name else {"job": JOBS, "city": CITIES}
        categories = {
            column: pd.Categorical(frame[column].where(frame[column].isin(known)), known)
            for column, known in texts.items()
        }
        return frame[NUMBERS].assign(**categories)
    if name in _ON_EVERYTHING:
        return frame[NUMBERS + TEXTS]
    return frame[COMPLETE if name in _ON_COMPLETE_NUMBERS else NUMBERS]


@cache
def fitted(name):
    """The named estimator, fitted on the example frame. It is shared, so leave it unchanged."""
    frame, labels = example_frame()
    # No spelling of LogisticRegressionCV's options is current in every supported release.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return clone(ESTIMATORS[name]).fit(inputs(name, frame), labels)


def boundary_rows(scorer, frame):
    """For each split, a row of the frame that reaches it, moved onto and next to its limit.

    A split on categories gives that row with each listed value, and with an unseen text or with
    the neighbours of the listed numbers.
    """
    columns, changes = Columns(frame), []
    pending = [(tree, np.arange(len(frame))) for tree in scorer.trees]
    while pending:
        node, rows = pending.pop()
        if isinstance(node, Split):
            condition, holds = node.condition, columns.holds(node.condition, rows)
            row = rows[0] if len(rows) else 0
            changes += [(row, condition.column, value) for value in _edge_values(condition)]
            pending += [(node.yes, rows[holds]), (node.no, rows[~holds])]
    changes = list(dict.fromkeys(changes))
    values = {name: frame[name].to_numpy()[[row for row, _, _ in changes]] for name in frame}
    for position, (_, column, value) in enumerate(changes):
        values[column][position] = value
    for name in frame.select_dtypes("category"):
        values[name] = pd.Series(values[name]).where(
            pd.Series(values[name]).isin(frame[name].cat.categories)
        )
    return pd.DataFrame(values).astype(frame.dtypes)


def _edge_values(condition):
    if isinstance(condition, AtMost):
        numbers = [] if condition.limit == LARGEST else [condition.limit]
    elif any(isinstance(value, str) for value in condition.values):
        return [*condition.values, "never seen"]
    else:
        numbers = condition.values
    return [
        near
        for number in numbers
        for near in (math.nextafter(number, -math.inf), number, math.nextafter(number, math.inf))
    ]
