"""Each option moves the decisions on fresh rows the way that it says."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.neighbors import NearestNeighbors

from falcc_db import FalccClassifier, metrics
from falcc_db.training.data.frames import as_table
from falcc_db.training.data.intake import take_in
from falcc_db.training.selection.cells import Cells
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.losses import RankingLoss
from falcc_db.training.selection.objective import Objective
from tests.support import learned, loans, sweep
from tests.training.tables import counts, skewed, unconstrained


def disparity_within(decisions, X, places):
    rates = pd.Series(decisions, X.index).groupby([places, X.sex]).mean().unstack()
    return (rates.M - rates.F).abs().mean()


def test_the_default_halves_a_bias_that_cancels_out_overall():
    (X, y), (fresh, truth) = loans(6000), loans(6000, seed=1)
    decisions = learned(X, y, "sex").predict(fresh)
    assert disparity_within(truth, fresh, np.zeros(len(fresh))) < 0.04
    assert (
        disparity_within(decisions, fresh, fresh.area)
        < disparity_within(truth, fresh, fresh.area) / 4
    )
    assert (decisions == truth).mean() > 0.72


@pytest.mark.thorough
def test_that_holds_where_the_regions_lie_along_one_number_among_many():
    def rows(seed):
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.normal(size=(6000, 12))).add_prefix("x")
        X["sex"] = random.choice(["F", "M"], len(X))
        X["x1"] += np.where((X.sex == "M") == (X.x0 > 0), 0.5, -0.5)
        return X, random.random(len(X)) < expit(2 * X.x1 + X.x2)

    (X, y), (fresh, _) = rows(0), rows(1)
    before, after = unconstrained(X, y, fresh), learned(X, y, "sex").predict(fresh)
    assert (
        disparity_within(after, fresh, fresh.x0 > 0)
        < disparity_within(before, fresh, fresh.x0 > 0) / 2
    )


@pytest.mark.thorough
def test_that_holds_where_the_bias_comes_through_another_column():
    def rows(seed):
        X, _ = loans(6000, seed)
        X["income"] *= np.where((X.sex == "M") == (X.area == "city"), 1.2, 1 / 1.2)
        merit = 3 * np.log(X.income / 44_000) - 7 * (X.debt_ratio - 0.3)
        return X, np.random.default_rng(seed + 9).random(len(X)) < expit(merit)

    (X, y), (fresh, _) = rows(0), rows(1)
    before, after = unconstrained(X, y, fresh), learned(X, y, "sex").predict(fresh)
    assert (
        disparity_within(after, fresh, fresh.area) < disparity_within(before, fresh, fresh.area) / 2
    )


@pytest.mark.thorough
@pytest.mark.parametrize("pool", sweep(["auto", "random_forest"], quick=[0]))
@pytest.mark.parametrize(
    "metric", ["demographic_parity", "equalized_odds", "equal_opportunity", "treatment_equality"]
)
def test_each_metric_steers_selection(metric, pool):
    (X, y), (fresh, truth) = skewed(4000, 0), skewed(8000, 1)
    model = learned(X, y, "sex", metric=metric, favorable=True, pool=pool, n_regions=2)
    before, after = (
        metrics.bias(counts(decisions, fresh, truth), metric, 1)
        for decisions in (unconstrained(X, y, fresh), model.predict(fresh))
    )
    assert after < 0.7 * before


@pytest.mark.thorough
def test_consistency_gives_neighbours_the_same_decision():
    (X, y), (fresh, _) = skewed(4000, 0), skewed(4000, 1)
    neighbours = NearestNeighbors(n_neighbors=5).fit(fresh[["skill", "tenure"]]).kneighbors()[1]
    model = learned(X, y, "sex", metric="consistency")
    before, after = (
        (decisions[neighbours] != decisions[:, None]).mean()
        for decisions in (unconstrained(X, y, fresh), model.predict(fresh))
    )
    assert after < 0.5 * before


@pytest.mark.thorough
def test_the_tradeoff_runs_from_the_plain_model_to_the_fairest():
    curve = FalccClassifier("sex").tradeoff(*skewed(8000, 0), accuracy_weights=[1, 0.8, 0.6, 0])
    assert curve.index.tolist() == [1, 0.8, 0.6, 0]
    # Here the label depends on sex itself, which only the plain model leaves unread.
    assert curve.accuracy[[0.8, 1, 0.6, 0]].is_monotonic_decreasing
    assert curve.global_bias[[0.8, 0.6, 0]].is_monotonic_decreasing
    assert curve.global_bias[0] < 0.03 < 0.15 < curve.global_bias[1]


@pytest.mark.thorough
def test_fairness_is_not_bought_by_approving_almost_nobody():
    X, y = skewed(4000, 0, shift=-2.5)
    held, free = (
        learned(X, y, "sex", accuracy_weight=0.3, max_rate_shift=shift).predict(X).mean()
        for shift in (0.25, None)
    )
    assert held > 0.68 * unconstrained(X, y, X).mean() > free


@pytest.mark.thorough
def test_the_rate_bound_also_holds_the_papers_combinations():
    X, y = skewed(4000, 0, shift=-2.5)
    held, free = (
        learned(X, y, "sex", pool="random_forest", max_rate_shift=shift).predict(X).mean()
        for shift in (0.05, None)
    )
    usual = unconstrained(X, y, X).mean()
    assert abs(held - usual) < 0.1 * usual
    assert abs(held - usual) < abs(free - usual)


@pytest.mark.thorough
def test_models_per_group_serve_only_their_group():
    model = learned(*skewed(1500, 0), "sex", pool="random_forest", per_group=True).model_
    served = {
        (
            model.groups.names[group],
            model.pool[member].description.split("random_forest")[0].strip(),
        )
        for row in model.model_map
        for group, member in enumerate(row)
    }
    assert any(trained_on for _, trained_on in served)
    assert all(trained_on in ("", group) for group, trained_on in served)


@pytest.mark.parametrize("metric", metrics.Metric.__args__)
def test_the_objective_has_the_slopes_that_it_claims(metric):
    X, y = skewed(60, 0)
    sample, _ = take_in(
        as_table(X, y, 1 + X.skill**2), FalccClassifier("sex").checked_options(), []
    )
    partitions = [(np.zeros(60, int), 0.4), (np.arange(60) % 3, 0.6)]
    cells = Cells(sample, expit(X.skill.to_numpy()), partitions, caution=3)
    goal = Goal(metric, 0.4, 0, (0.1, 0.2), 0.7, 0.9, (0.02, 0.04), least_rates=(0.9, 0.9))
    scores = X.skill.to_numpy() + X.tenure.to_numpy()
    loss = RankingLoss(Objective(cells, goal), scores)
    measured = approx_fprime(scores, lambda scores: loss(scores)[0], 1e-6)
    assert loss(scores)[1] == pytest.approx(measured, rel=1e-3, abs=1e-2)


@pytest.mark.thorough
def test_a_blind_model_says_when_it_reads_a_copy_of_the_attribute():
    X, y = skewed(600, 0)
    model = FalccClassifier("sex", blind=True, accuracy_weight=1, include="title").fit(
        X.assign(title=X.sex.map({"F": "Ms", "M": "Mr"})), y
    )
    assert "reads title, which all but gives away sex" in str(model.summary_)
