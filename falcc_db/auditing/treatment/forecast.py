"""What a person's controls lead one to expect, learned from other people's rows.

The additive regression is sharp where a smooth score decides, and boosted trees follow knock-out
rules and interactions. Their answers are blended by how well each does on rows that it never saw.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from falcc_db.auditing.treatment.additive import Additive, Design, fit_additive
from falcc_exporters.arrays import Floats, Mask

FOLDS, SEED, BINS = 4, 0, 127
FEWEST_FOR_TREES = 200
TREES = {"learning_rate": 0.2, "max_leaf_nodes": 12, "l2_regularization": 1.0, "max_bins": BINS}
CLEAR_GAIN = 2.0
"""The trees stay if they raise the log likelihood of the first fold's rows by this much."""


def expected(
    design: Design,
    target: Floats,
    weights: Floats,
    *,
    is_chance: bool,
    unread: int = 0,
    tree_rows: int | None = None,
) -> Floats:
    """Give each person's log odds of a target of 0 and 1, or their expected standardised one.

    The last `unread` terms are learned from, and then taken to be 0 for everyone. With a term for
    each group but the reference, the result is what the person would get as one of the reference.
    """
    shuffled = np.random.default_rng(SEED).permutation(len(target))
    folds = np.empty(len(target), int)
    folds[shuffled[np.argsort(target[shuffled], kind="stable")]] = np.arange(len(target)) % FOLDS
    as_reference = replace(design, terms=design.terms.copy())
    as_reference.terms[:, len(design.owners) - unread :] = 0
    # For each person as they are and as one of the reference: 1, the regression, and the trees.
    answers = np.zeros((2, len(target), 3)) + np.array([1, 0, 0])
    has_trees = len(target) >= FEWEST_FOR_TREES
    for fold in range(FOLDS):
        held = folds == fold
        seen, views = design.take(~held), [design.take(held), as_reference.take(held)]
        line = fit_additive(seen, target[~held], weights[~held], is_chance=is_chance)
        answers[:, held, 1] = [line.total(view) for view in views]
        rows = np.sort(shuffled[~held[shuffled]][:tree_rows])
        if has_trees := has_trees and np.ptp(target[rows]) > 0:
            features = _features(design.take(rows), line)
            trees = _fit_trees(features, target[rows], weights[rows], is_chance)
            predict = trees.decision_function if is_chance else trees.predict
            answers[:, held, 2] = [predict(_features(view, line)) for view in views]
            has_trees = fold > 0 or _do_trees_help(answers[0], target, weights, held, is_chance)
    answers = answers if has_trees else answers[:, :, :2]
    return answers[1] @ blend(answers[0], target, weights, is_chance=is_chance)


def blend(answers: Floats, target: Floats, weights: Floats, *, is_chance: bool) -> Floats:
    """The coefficients that best combine some answers, the first of which is constant."""
    design = Design(answers, np.full(answers.shape[1], -1), {}, {})
    return fit_additive(design, target, weights, is_chance=is_chance).coefficients


def _features(design: Design, line: Additive) -> Floats:
    return np.column_stack([design.terms[:, 1:], *line.of_levels(design), line.total(design)])


def _fit_trees(
    features: Floats, target: Floats, weights: Floats, is_chance: bool
) -> HistGradientBoostingClassifier | HistGradientBoostingRegressor:
    kind = HistGradientBoostingClassifier if is_chance else HistGradientBoostingRegressor
    rounds = int(np.clip(np.sqrt(len(target)) / 2.5, 15, 70))
    trees = kind(max_iter=rounds, early_stopping=False, random_state=SEED, **TREES)
    # scikit-learn would sort a weighted column once for each of its bins, which takes far longer
    # than to fit the trees. It does not if the column has no more values than bins.
    if np.allclose(weights, weights[0]):
        return trees.fit(features, target)
    return trees.fit(np.apply_along_axis(_coarse, 0, features), target, weights)


def _coarse(values: Floats) -> Floats:
    """Move each value to the nearest of a few, between which the trees then cut midway."""
    if len(kept := np.unique(values)) > BINS:
        kept = np.unique(np.quantile(values, np.linspace(0, 1, BINS), method="nearest"))
    return kept[np.searchsorted((kept[1:] + kept[:-1]) / 2, values)]


def _do_trees_help(
    answers: Floats, target: Floats, weights: Floats, held: Mask, is_chance: bool
) -> bool:
    def likelihood(given: Floats) -> float:
        total = given @ blend(given, target[held], weights[held], is_chance=is_chance)
        if is_chance:
            return weights[held] @ np.log(expit((2 * target[held] - 1) * total) + 1e-12)
        return -held.sum() / 2 * np.log(weights[held] @ (target[held] - total) ** 2 + 1e-12)

    return likelihood(answers[held]) - likelihood(answers[held, :2]) > CLEAR_GAIN
