"""Read XGBoost's classifiers from the saved model. m2cgen's assembler fails on current ones."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from xgboost import Booster, XGBClassifier, XGBRFClassifier

from falcc_exporters.errors import ExportError, check_depth, offset_error
from falcc_exporters.features import Coded, Feature, Plain
from falcc_exporters.limits import float32_limit
from falcc_exporters.registry import register
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, Tree

OBJECTIVES = ("binary:logistic", "reg:logistic")
# Telling zeros from other numbers repeats parts of a tree; this bounds how often.
MAX_GROWTH = 200
# It takes several trees to tell an offset from the noise of subsampling.
FEWEST_ROOTS, ROOTS_COMPARED = 8, 20
# A saved model numbers the types of its categories in this order.
INTEGER_TYPES, FIRST_INTEGER_TYPE = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), 9


def load_booster(content: bytes) -> Any:
    return Booster(model_file=bytearray(content))


def from_booster(booster: Any) -> Any:
    """Copy a native booster into a classifier that gives the same answers."""
    learner = json.loads(booster.save_config())["learner"]
    _check_learner(booster, learner["gradient_booster"]["name"], learner["objective"]["name"])
    native = booster.copy()
    if not native.attr("scikit_learn"):
        # A booster predicts with all its trees, where a classifier stops at the best iteration.
        native.set_attr(best_iteration=None)
    native.set_attr(scikit_learn=None)
    classifier = XGBClassifier()
    classifier.load_model(native.save_raw())
    return classifier


def _check(model: Any) -> None:
    _check_learner(model, model.booster, model.objective)
    if model.missing is not None and not math.isnan(model.missing):
        raise ExportError(
            f"{type(model).__name__}(missing={model.missing!r}) cannot be exported. Turn that "
            "value into NaN in the data, and use the default."
        )


def _check_learner(model: Any, booster: str | None, objective: Any) -> None:
    name = type(model).__name__
    if booster not in (None, "gbtree", "dart"):
        raise ExportError(
            f"{name}(booster={booster!r}) cannot be exported. Use 'gbtree' or 'dart'."
        )
    if objective not in OBJECTIVES:
        raise ExportError(
            f"{name}(objective={getattr(objective, '__name__', objective)!r}) cannot be exported. "
            "Use 'binary:logistic'."
        )


def _saved(model: Any) -> dict[str, Any]:
    return json.loads(model.get_booster().save_raw("json"))["learner"]


def _forest(booster: dict[str, Any]) -> dict[str, Any]:
    """Before XGBoost 3.3, a DART booster wraps the forest and keeps the trees' weights itself."""
    return booster | booster.get("gbtree", booster)["model"]


def _categories(model: Any) -> dict[int, list[Any]]:
    found = {}
    encodings = _forest(_saved(model)["gradient_booster"]).get("cats", {}).get("enc", [])
    for position, encoding in enumerate(encodings):
        values = encoding["values"]
        if "offsets" in encoding:
            # XGBoost measures names in characters but cuts them in bytes, and so garbles them.
            if not all(0 < byte < 128 for byte in values):
                raise ExportError(
                    "XGBoost does not keep the non-ASCII categories of column "
                    f"{model.get_booster().feature_names[position]!r} intact. Put a OneHotEncoder "
                    "or an OrdinalEncoder before it."
                )
            text = bytes(values).decode()
            values = [text[start:end] for start, end in pairwise(encoding["offsets"])]
        elif values:
            # XGBoost compares the type of the integers too, when it is given rows.
            values = list(np.array(values, INTEGER_TYPES[encoding["type"] - FIRST_INTEGER_TYPE]))
        if values:
            found[position] = values
    return found


@register(XGBClassifier, XGBRFClassifier, check=_check, categories=_categories)
def _read(model: Any, features: Sequence[Feature]) -> Scorer:
    learner = _saved(model)
    booster, parameters = learner["gradient_booster"], learner["learner_model_param"]
    _check_learner(model, booster["name"], learner["objective"]["name"])
    if int(parameters["num_target"]) != 1:
        raise ExportError(f"{type(model).__name__} was fitted on several labels. Fit it on one.")
    forest = _forest(booster)
    trees = forest["trees"]
    if "best_iteration" in learner["attributes"]:
        trees = trees[: forest["iteration_indptr"][model.best_iteration + 1]]
    weights = forest.get("weight_drop") or [1.0] * len(trees)
    features = [_absent_as_missing(feature) for feature in features]
    prior = _float32(parameters["base_score"].strip("[]"))
    if parameters.get("boost_from_average") == "1" and _shows_an_offset(forest["trees"], prior):
        raise offset_error(model, "base_margin")
    read = [
        _TreeReader(model, tree, _float32(weight), features).read(0, 0, {})
        for tree, weight in zip(trees, weights, strict=False)
    ]
    return Scorer.of([math.log(prior / (1 - prior)), *read])


def _shows_an_offset(trees: Sequence[dict[str, Any]], prior: float) -> bool:
    """Whether the first tree started from `base_margin`, which the model does not keep.

    If rows without weights started from the prior, its nodes hold whole numbers of them. With any
    weights, its root had nothing to correct but the noise of subsampling, which the next roots show
    too. An offset that is right on average therefore looks like weights, and is not found.
    """
    roots = [tree["base_weights"][0] for tree in trees[:ROOTS_COMPARED]]
    # Before release 2.0, XGBoost started from a half, whatever the labels were.
    if prior == 0.5 or len(roots) < FEWEST_ROOTS:
        return False
    variance, step = prior * (1 - prior), math.log(prior / (1 - prior))
    rows = np.array(trees[0]["sum_hessian"]) / variance
    if np.allclose(rows, rows.round(), rtol=0, atol=0.02):
        return False
    # The prior may be one Newton step from zero, which stops short of the average by this much.
    remainder = (0.5 + step / 4 - prior) / variance if abs(step) <= 2 else 0.0
    noise = 1e-3 + 6 * float(np.median(np.abs(np.diff(roots))))
    return not min(remainder, 0) - noise <= roots[0] <= max(remainder, 0) + noise


class _TreeReader:
    def __init__(
        self, model: Any, tree: dict[str, Any], weight: float, features: Sequence[Feature]
    ) -> None:
        self._model, self._tree, self._weight, self._features = model, tree, weight, features
        self._visits_left = MAX_GROWTH * len(tree["left_children"])
        spans = (tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
        self._codes = {
            node: set(tree["categories"][start : start + size])
            for node, start, size in zip(*spans, strict=True)
        }

    def read(self, node: int, depth: int, absent: Mapping[int, bool]) -> Tree:
        """Read a subtree. `absent` says, for each sparse feature tested above, if it is absent."""
        self._check_size(depth)
        tree = self._tree
        value = _float32(tree["split_conditions"][node])
        children = tree["left_children"][node], tree["right_children"][node]
        if children[0] == -1:
            return self._weight * value
        position, missing_goes_left = tree["split_indices"][node], bool(tree["default_left"][node])
        feature, limit = self._features[position], float32_limit(value, strict=True)
        if absent.get(position):
            return self.read(children[0 if missing_goes_left else 1], depth + 1, absent)
        zero_goes_astray = (limit >= 0) != missing_goes_left and position not in absent
        if isinstance(feature.stored, Plain) and isinstance(feature, Plain) and zero_goes_astray:
            return _split_on_zero(
                feature.stored, lambda zero: self.read(node, depth, {**absent, position: zero})
            )
        left, right = (self.read(child, depth + 1, absent) for child in children)
        if node in self._codes and isinstance(feature, Plain):
            raise ExportError(
                f"Column {feature.column!r} is split as a category, but the model does not hold "
                "its categories. XGBoost stores them only since release 3.1, and only for pandas' "
                "category dtype. Fit it again with both, or put an OrdinalEncoder before it."
            )
        if node in self._codes:
            return feature.one_of(self._codes[node], not missing_goes_left, right, left)
        return feature.at_most(limit, missing_goes_left, left, right)

    def _check_size(self, depth: int) -> None:
        check_depth(depth, self._model)
        self._visits_left -= 1
        if self._visits_left < 0:
            raise ExportError(
                f"{type(self._model).__name__} reads the zeros of a sparse matrix as missing, so "
                "its trees are too large to export. Give ColumnTransformer sparse_threshold=0."
            )


def _split_on_zero(feature: Plain, branch: Callable[[bool], Tree]) -> Tree:
    """Take `branch(True)` where the feature is zero. Rounding can make many values zero."""
    column, missing_is_zero = feature.column, feature.missing_number == 0
    below = feature.last_at_most(-math.ulp(0.0))
    last = feature.last_at_most(0.0)
    if last is None or last == below:
        return Coded(column, {}, 1.0, float(not missing_is_zero), numeric=True).where(
            bool, branch(False), branch(True)
        )
    if below is None:
        return Split(AtMost(column, last, missing_is_zero), branch(True), branch(False))
    if math.nextafter(below, math.inf) == last:
        return Split(OneOf(column, (last,), missing_is_zero), branch(True), branch(False))
    above = Split(AtMost(column, last, missing_is_zero), branch(True), branch(False))
    return Split(AtMost(column, below), branch(False), above)


def _absent_as_missing(feature: Feature) -> Feature:
    """XGBoost reads an entry that a sparse matrix leaves out as missing, not as zero."""
    stored = feature.stored
    if not isinstance(feature, Coded) or not isinstance(stored, Coded):
        return feature
    return replace(
        feature,
        table={key: feature.table[key] if kept else math.nan for key, kept in stored.table.items()},
        other=feature.other if stored.other else math.nan,
        if_missing=feature.if_missing if stored.if_missing else math.nan,
    )


def _float32(number: float | str) -> float:
    """The model holds the shortest decimal that identifies a 32-bit number, not its exact value."""
    return float(np.float32(number))
