"""The proof that a scorer is monotone, against a search of every row that could break it."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from falcc_exporters.export import export
from falcc_exporters.features import Plain
from falcc_exporters.monotone import constrain, is_monotone
from falcc_exporters.scorer import AtMost, OneOf, Scorer, Split, Term
from tests.exporters.catalogue import ESTIMATORS, NUMBERS, example_frame, fitted

STEPS = np.arange(-0.5, 3, 0.5)
GRID = pd.DataFrame(
    itertools.product([*STEPS, np.nan], ["a", "b", "c", None], STEPS), columns=["y", "text", "x"]
)


def random_tree(random, depth):
    if depth == 0 or random.random() < 0.2:
        return float(random.integers(2))
    number, missing = float(random.integers(3)), bool(random.integers(2))
    conditions = [
        *[AtMost("x", number, missing)] * 3,
        OneOf("x", (number,), missing),
        AtMost("y", number, missing),
        OneOf("y", (), missing),
        OneOf("text", ("a", "b")[: int(number)], missing),
    ]
    condition = conditions[random.integers(len(conditions))]
    return Split(condition, random_tree(random, depth - 1), random_tree(random, depth - 1))


def test_a_tree_is_proved_monotone_exactly_when_no_row_breaks_it():
    random, verdicts = np.random.default_rng(0), set()
    for _ in range(400):
        scorer = Scorer((random_tree(random, 4),))
        rises = np.diff(scorer.score(GRID).reshape(-1, len(STEPS)))
        verdict = is_monotone(scorer, "x", 1), is_monotone(scorer, "x", -1)
        assert verdict == (rises.min() >= 0, rises.max() <= 0), scorer
        verdicts.add(verdict)
    assert len(verdicts) == 4


def test_a_term_is_monotone_by_its_sign():
    scorer = Scorer((), (Term("x", -2.0), Term("y", 1.0)))
    assert is_monotone(scorer, "x", -1)
    assert not is_monotone(scorer, "x", 1)
    assert is_monotone(scorer, "unread", 1)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "histogram"])
def test_a_constrained_booster_is_proved_monotone(name):
    frame, labels = example_frame()
    signs = {"net balance": 1, "debt": -1}
    classifier = clone(ESTIMATORS[name])
    constrain(classifier, list(map(Plain, NUMBERS)), signs)
    scorer = export(classifier.fit(frame[NUMBERS], labels), NUMBERS)
    assert all(is_monotone(scorer, column, sign) for column, sign in signs.items())
    assert not is_monotone(scorer, "net balance", -1)
    assert not is_monotone(export(fitted(name), NUMBERS), "net balance", 1)
