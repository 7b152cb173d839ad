"""Read scikit-learn's trees and their ensembles through m2cgen's tree assembler."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from m2cgen.assemblers.tree import TreeModelAssembler
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from falcc_exporters.errors import ExportError, check_depth
from falcc_exporters.features import Feature
from falcc_exporters.limits import float32_limit
from falcc_exporters.registry import check_not_overridden, register
from falcc_exporters.scorer import Scorer, Tree, largest_sum

LeafScore = Callable[[list[float]], float]


class ExactTreeAssembler(TreeModelAssembler):
    """m2cgen's assembler, corrected for 32-bit rounding and for where missing values go."""

    def __init__(self, model: Any, features: Sequence[Feature], leaf_score: LeafScore) -> None:
        super().__init__(model)
        self._features, self._leaf_score = features, leaf_score

    def _assemble_leaf(self, node_id: int) -> Tree:
        return float(self._leaf_score(self._tree.value[node_id, 0].tolist()))

    def _assemble_branch(self, node_id: int) -> Tree:
        tree, test = self._tree, self._assemble_cond(node_id)
        return self._features[test.left.index].at_most(
            float32_limit(float(test.right.value)),
            bool(tree.missing_go_to_left[node_id]),
            self._assemble_node(tree.children_left[node_id]),
            self._assemble_node(tree.children_right[node_id]),
        )


def read_tree(model: Any, features: Sequence[Feature], leaf_score: LeafScore) -> Tree:
    """Read one tree. `leaf_score` is given a leaf's class shares, or its regression value."""
    check_depth(model.get_depth(), model)
    return ExactTreeAssembler(model, features, leaf_score).assemble()


def read_vote(model: Any, features: Sequence[Feature], weight: float) -> Tree:
    """Read a tree as a vote: `weight` for the second class, and `-weight` for the first."""
    return read_tree(model, features, lambda shares: weight if shares[1] > shares[0] else -weight)


def _check_base_tree(ensemble: Any) -> None:
    for base in (ensemble.estimator, *getattr(ensemble, "estimators_", [])[:1]):
        if isinstance(base, DecisionTreeClassifier):
            is_extra = isinstance(base, ExtraTreeClassifier)
            check_not_overridden(base, ExtraTreeClassifier if is_extra else DecisionTreeClassifier)
        elif base is not None:
            raise ExportError(
                f"{type(ensemble).__name__} over {type(base).__name__} cannot be exported. "
                "Its estimator must be a DecisionTreeClassifier or an ExtraTreeClassifier."
            )


def _lead(shares: list[float]) -> float:
    return shares[1] - shares[0]


@register(DecisionTreeClassifier, ExtraTreeClassifier)
def _read_single_tree(model: Any, features: Sequence[Feature]) -> Scorer:
    def lasting_lead(shares: list[float]) -> float:
        # With weighted rows a class can lead by one last bit, which Scorer.of would round away.
        lead = _lead(shares)
        return max(lead, 2 * math.ulp(1.0)) if lead > 0 else lead

    return Scorer.of([read_tree(model, features, lasting_lead)])


@register(RandomForestClassifier, ExtraTreesClassifier)
def _read_forest(model: Any, features: Sequence[Feature]) -> Scorer:
    # The trees are summed and not averaged, because dividing would blur ties.
    return Scorer.of([read_tree(tree, features, _lead) for tree in model.estimators_])


@register(AdaBoostClassifier, check=_check_base_tree)
def _read_adaboost(model: Any, features: Sequence[Feature]) -> Scorer:
    weights = 2 * model.estimator_weights_ / model.estimator_weights_.sum()
    # Boosting that stops early leaves more weights than trees.
    votes = zip(model.estimators_, weights.tolist(), strict=False)
    return Scorer.of([read_vote(tree, features, weight) for tree, weight in votes])


def _check_constant_start(model: Any) -> None:
    if model.init not in (None, "zero"):
        raise ExportError(
            f"{type(model).__name__}(init={type(model.init).__name__}) cannot be exported. "
            "Use init=None or init='zero'."
        )


@register(GradientBoostingClassifier, check=_check_constant_start)
def _read_gradient_boosting(model: Any, features: Sequence[Feature]) -> Scorer:
    trees = [
        read_tree(tree, features, lambda values: model.learning_rate * values[0])
        for tree in model.estimators_[:, 0]
    ]
    start = model._raw_predict_init(np.zeros((1, len(features)))).item()
    # This estimator alone gives a score of exactly zero to the second class.
    tie_break = 4 * math.ulp(max(largest_sum([start, *trees]), 1.0))
    return Scorer.of([start + tie_break, *trees])
