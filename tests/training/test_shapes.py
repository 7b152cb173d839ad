"""A scorecard that a validator can read: shapes that seldom turn, and a plain risk model."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from falcc_db import FalccClassifier, OptionError
from falcc_db.model.scorecard import lines_of
from tests.support import learned, sweep
from tests.training.tables import ratio_by, skewed

GRID = np.linspace(-2.5, 2.5, 200)


def curved(rows, seed):
    """The outcome rises with `amount`, peaks in `years`, and owes nothing to `noise`."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 5)), columns=["amount", "years", "noise", "a", "b"])
    X["sex"] = np.where(X.amount + random.normal(size=rows) > 0, "M", "F")
    merit = 1.5 * np.tanh(2 * X.amount) + 1 - np.minimum(X.years**2, 3) + X.a + X.b * (X.a > 0)
    return X, random.random(rows) < expit(merit)


def turns(model, person, name):
    people = pd.DataFrame([person] * len(GRID)).assign(**{name: GRID})
    rises = np.diff(model.model_.scorers[0].score(model.model_.read(people).values))
    return np.count_nonzero(np.diff(np.sign(rises[rises != 0])))


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("seed", "options"),
    sweep(list(enumerate([{}, {"blind": True}, {"accuracy_weight": 1}] * 2)), quick=[0, 1]),
)
def test_points_turn_only_where_the_outcomes_do(seed, options):
    X, y = curved(4000, seed)
    model = learned(X, y, "sex", **options)
    for _, person in X.head(5).iterrows():
        assert [turns(model, person, name) for name in ("amount", "years", "noise")] == [0, 1, 0]


def test_a_code_keeps_its_own_points_in_a_number_that_turns():
    X, y = curved(4000, 0)
    X.loc[:399, "years"], y[:400] = 99, np.arange(400) % 10 > 0
    model = learned(X, y, "sex", accuracy_weight=1, special_codes={"years": [99]})
    coded, peak, high = (model.predict_proba(X.assign(years=x))[:, 1].mean() for x in (99, 0, 2))
    assert high + 0.2 < peak < coded


@pytest.mark.thorough
def test_an_interaction_that_changes_sides_is_still_learned():
    X, _ = curved(4000, 0)
    y = np.random.default_rng(1).random(len(X)) < expit(X.a + 3 * X.b * np.sign(X.a))
    model = learned(X[:3000], y[:3000], "sex")
    assert roc_auc_score(y[3000:], model.decision_function(X[3000:])) > 0.85


@pytest.mark.thorough
@pytest.mark.parametrize("interactions", [True, False])
def test_without_interactions_each_line_reads_one_column(interactions):
    model = learned(*curved(4000, 0), "sex", interactions=interactions).model_
    widths = Counter(len(line.criteria) for line in lines_of(model.scorers[0], model.features))
    assert (max(widths) > 1) == interactions


def test_only_a_scorecard_can_do_without_interactions():
    with pytest.raises(OptionError, match="interactions=False cannot change this pool"):
        FalccClassifier("sex", pool="adaboost", interactions=False).fit(*curved(200, 0))


@pytest.mark.thorough
def test_the_plain_risk_model_has_one_cutoff_and_no_floor():
    (X, y), (fresh, _) = skewed(2000, 0), skewed(5000, 1)
    model = FalccClassifier("sex", favorable=True, accuracy_weight=1).fit(X, y)
    free = learned(X, y, "sex", accuracy_weight=1)
    chances = model.predict_proba(fresh)
    assert (chances == free.predict_proba(fresh)).all()
    assert (chances == model.predict_proba(fresh.assign(sex="F"))).all()
    assert ratio_by(model.predict(fresh), fresh.sex) < 0.7
    assert model.summary_.alternatives == ()
