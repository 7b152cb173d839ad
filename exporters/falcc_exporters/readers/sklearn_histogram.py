"""Read HistGradientBoostingClassifier, for which m2cgen has no assembler."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from falcc_exporters.encoders import fold_ordinal
from falcc_exporters.errors import check_depth
from falcc_exporters.features import Feature
from falcc_exporters.registry import register
from falcc_exporters.scorer import Scorer, Tree


@register(HistGradientBoostingClassifier)
def _read(model: Any, features: Sequence[Feature]) -> Scorer:
    if model._preprocessor is not None:
        # The model encodes its categorical columns itself, and moves them to the front.
        encoder = model._preprocessor.named_transformers_["encoder"]
        categorical = fold_ordinal(encoder, list(compress(features, model.is_categorical_)))
        features = [*categorical, *compress(features, ~model.is_categorical_)]
    trees: list[Tree] = [model._baseline_prediction.item()]
    for (predictor,) in model._predictors:
        check_depth(predictor.get_max_depth(), model)
        trees.append(_read_node(predictor, 0, features))
    return Scorer.of(trees)


def _read_node(predictor: Any, index: int, features: Sequence[Feature]) -> Tree:
    node = predictor.nodes[index]
    if node["is_leaf"]:
        return float(node["value"])
    left, right = (_read_node(predictor, node[side], features) for side in ("left", "right"))
    feature, missing_goes_left = features[node["feature_idx"]], bool(node["missing_go_to_left"])
    if not node["is_categorical"]:
        return feature.at_most(float(node["num_threshold"]), missing_goes_left, left, right)
    words = predictor.raw_left_cat_bitsets[node["bitset_idx"]]
    codes = np.flatnonzero((words[:, None] >> np.arange(32)) & 1)
    return feature.one_of(set(codes.tolist()), missing_goes_left, left, right)
