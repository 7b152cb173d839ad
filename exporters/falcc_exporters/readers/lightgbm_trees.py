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

from falcc_exporters.errors import ExportError, check_depth, offset_error
from falcc_exporters.features import Feature
from falcc_exporters.readers.lightgbm_categories import categories, confirm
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


def _shows_an_offset(model: Any) -> bool:
    """Whether the first tree started from `init_score`, which the model does not keep.

    LightGBM otherwise adds the label's average to that tree, and marks it with a shrinkage of 1.
    It adds nothing where the classes weigh the same, and then every row started from zero.
    """
    text = model.booster_.model_to_string(num_iteration=1)
    options = dict(re.findall(r"^\[(\w+): (.*)\]$", text, re.MULTILINE))
    tree = dict(re.findall(r"^(\w+)=(.*)$", text.partition("end of trees")[0], re.MULTILINE))
    # DART rescales its first tree, and so wipes out the mark.
    if options.get("boost_from_average") != "1" or options["boosting"] == "dart":
        return False
    if tree.get("shrinkage", "1") == "1" or not tree.get("leaf_weight"):
        return False
    values, hessians, counts = (
        np.array(tree[f"leaf_{part}"].split(), float) for part in ("value", "weight", "count")
    )
    if abs(values @ (hessians + float(options["lambda_l2"]))) < 1e-12 * hessians.sum():
        return False
    # At zero, a row's hessian is a quarter of its weight. Bagging draws the classes unevenly.
    positive_weight = float(options["scale_pos_weight"])
    at_zero = float(options["sigmoid"]) ** 2 * (1 + positive_weight) / 8
    is_weighted = positive_weight != 1 or getattr(model, "class_weight", None)
    tolerance = 0.05 if is_weighted and options["bagging_freq"] != "0" else 1e-4
    return not math.isclose(hessians.sum() / counts.sum(), at_zero, rel_tol=tolerance)


@register(LGBMClassifier, LightGBMBooster, check=_check, categories=categories, confirm=confirm)
def _read(model: Any, features: Sequence[Feature]) -> Scorer:
    if _shows_an_offset(model):
        raise offset_error(model, "init_score")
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
