"""Read LightGBM's classifier from its dump.

m2cgen's assembler rejects categorical splits, and misses that LightGBM reads tiny values as zero.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from lightgbm import Booster, LGBMClassifier
from lightgbm.basic import LightGBMError
from sklearn.base import BaseEstimator, ClassifierMixin

from falcc_exporters.errors import ExportError, check_depth
from falcc_exporters.features import Feature
from falcc_exporters.registry import register
from falcc_exporters.scorer import Scorer, Tree

OBJECTIVES = ("binary", "cross_entropy", "xentropy")
OBJECTIVE_ALIASES = ("objective", "objective_type", "app", "application", "loss")
REFUSED_SWITCHES = ("linear_tree", "linear_trees", "zero_as_missing", "pred_early_stop")
# LightGBM's kZeroThreshold: it reads every value of at most this size as zero.
NEARLY_ZERO = float(np.float32(1e-35))
# The dump is JSON, and holds this in place of an infinite threshold.
DUMPED_INFINITY = 1e300


class LightGBMBooster(ClassifierMixin, BaseEstimator):
    """A native booster as a fitted classifier. LGBMClassifier has no public way to load one."""

    def __init__(self, booster: Any) -> None:
        self.booster = self.booster_ = booster
        self.classes_ = np.array([0, 1])
        self.feature_name_, self.n_features_in_ = booster.feature_name(), booster.num_feature()

    def fit(self, X: Any, y: Any) -> Self:
        """Change nothing, as scikit-learn's FrozenEstimator does. Every estimator needs a `fit`."""
        return self

    def decision_function(self, X: Any) -> Any:
        return self.booster.predict(X, raw_score=True)

    def predict(self, X: Any) -> Any:
        return (self.booster.predict(X) > 0.5).astype(int)


def load_booster(content: bytes) -> Any:
    # LightGBM finds its trees by their byte offsets, and ends the process if those are wrong.
    text = content.decode().replace("\r\n", "\n")
    if "\nend of parameters\n" not in text:
        raise ValueError("The model is cut short.")
    try:
        return Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text, count=1))
    except LightGBMError as error:
        raise ValueError(str(error)) from error


def from_booster(booster: Any) -> Any:
    objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
    if objective not in OBJECTIVES:
        raise ExportError(
            f"Booster(objective={objective!r}) cannot be exported. Use the objective 'binary' or "
            "'cross_entropy'."
        )
    return LightGBMBooster(booster)


def _check(model: Any) -> None:
    fitted_with = model.booster_.params if hasattr(model, "booster_") else {}
    for option, value in (*model.get_params().items(), *fitted_with.items()):
        if option in OBJECTIVE_ALIASES and value not in (None, *OBJECTIVES):
            raise ExportError(
                f"{type(model).__name__}({option}={getattr(value, '__name__', value)!r}) cannot "
                "be exported. Use the objective 'binary' or 'cross_entropy'."
            )
        if option in REFUSED_SWITCHES and str(value).lower() not in ("none", "false", "0", "-"):
            raise ExportError(
                f"{type(model).__name__}({option}={value!r}) cannot be exported. Leave it off."
            )


def _categories(model: Any) -> dict[int, list[Any]]:
    category_lists = model.booster_.pandas_categorical
    if not category_lists:
        return {}
    # LightGBM keeps a list for each such column without saying which column it belongs to. They
    # can be matched only if those columns are exactly the ones that it splits as categories.
    text = model.booster_.model_to_string(num_iteration=1)
    listed = re.search(r"^\[categorical_feature: (\d[\d,]*)\]$", text, re.MULTILINE)
    positions = [int(position) for position in listed[1].split(",")] if listed else []
    dump = model.booster_.dump_model(num_iteration=1)
    infos = [dump["feature_infos"].get(dump["feature_names"][i], {}) for i in positions]
    if len(positions) != len(category_lists) or any(
        info.get("max_value", -1) >= len(categories)
        for info, categories in zip(infos, category_lists, strict=True)
    ):
        raise ExportError(
            f"{type(model).__name__} does not record which columns its categories belong to. "
            "Fit it with unordered category columns, and leave categorical_feature at 'auto'."
        )
    return dict(zip(positions, category_lists, strict=True))


@register(LGBMClassifier, LightGBMBooster, check=_check, categories=_categories)
def _read(model: Any, features: Sequence[Feature]) -> Scorer:
    # Like predict, the dump stops at the best iteration.
    dump = model.booster_.dump_model()
    roots = [tree["tree_structure"] for tree in dump["tree_info"]]
    steepness = float(dump["objective"].partition("sigmoid:")[2] or 1)
    weight = steepness / len(roots) if dump["average_output"] else steepness

    def read_node(node: dict[str, Any], depth: int) -> Tree:
        check_depth(depth, model)
        if "leaf_coeff" in node or node.get("missing_type") == "Zero":
            # These can be inherited from an init_model, whatever the options say.
            raise ExportError(
                f"{type(model).__name__} holds trees fitted with linear_tree or zero_as_missing, "
                "which cannot be exported. Fit it without them."
            )
        if "leaf_value" in node:
            return weight * float(node["leaf_value"])
        left, right = (read_node(node[side], depth + 1) for side in ("left_child", "right_child"))
        return _split(node, features[node["split_feature"]], left, right)

    return Scorer.of([read_node(root, 0) for root in roots])


def _split(node: dict[str, Any], feature: Feature, left: Tree, right: Tree) -> Tree:
    if node["decision_type"] == "==":
        codes = {int(code) for code in str(node["threshold"]).split("||")}
        return feature.one_of(codes, False, left, right)
    limit = float(node["threshold"])
    # Where training saw no missing values, a missing value is read as zero.
    missing_goes_left = node["default_left"] if node["missing_type"] == "NaN" else limit >= 0
    if limit >= DUMPED_INFINITY:
        limit = math.inf
    elif abs(limit) <= NEARLY_ZERO:
        limit = NEARLY_ZERO if limit >= 0 else math.nextafter(-NEARLY_ZERO, -math.inf)
    return feature.at_most(limit, missing_goes_left, left, right)
