"""The forms that keep training small and quick give the right answers, and more rows pay off."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from falcc_db import FalccClassifier, metrics
from falcc_db.model.model import Member
from falcc_db.training import parallel
from falcc_db.training.data.frames import as_table
from falcc_db.training.data.intake import take_in
from falcc_db.training.learners import scorecard
from falcc_db.training.selection import search
from falcc_db.training.selection.cells import Cells
from falcc_db.training.selection.goal import Goal
from falcc_db.training.selection.matrices import Design, OneHot
from falcc_db.training.selection.objective import Objective
from falcc_exporters.scorer import Scorer, depth, splits
from tests.support import learned
from tests.training.tables import skewed


def test_a_design_multiplies_as_the_full_matrix_does():
    random = np.random.default_rng(0)
    blocks = [OneHot(random.integers(0, width, 500), width) for width in (1, 3, 4, 90, 2, 5)]
    blocks.insert(2, random.normal(size=500).astype(np.float32))
    full = np.column_stack([np.eye(b.width)[b.codes] if type(b) is OneHot else b for b in blocks])
    design, weights, values = Design(blocks), random.normal(size=106), random.random(500)
    assert design @ weights == pytest.approx(full @ weights, abs=1e-5)
    assert design.sums(values) == pytest.approx(values @ full, abs=1e-4)
    assert design.squares(values) == pytest.approx(values @ full**2)
    some = full[::3] * np.sqrt(values[::3, None])
    assert design.gram(slice(None, None, 3), values[::3]) == pytest.approx(some.T @ some)
    rows, several = np.arange(40, 60), random.random((20, 2))
    reached, sums = design.coded_sums(rows, several)
    assert {*reached, 4} == set(np.flatnonzero(full[rows].any(axis=0)))
    assert sums == pytest.approx(full[rows][:, reached].T @ several)


@pytest.mark.parametrize("metric", metrics.Metric.__args__)
def test_searching_a_few_groups_at_a_time_is_about_as_good_as_all_at_once(metric, monkeypatch):
    X, y = skewed(2000, 0)
    X["sex"] = X.sex.where(X.index % 3 == 0, [f"group {n % 14}" for n in X.index])
    sample, _ = take_in(as_table(X, y, None), FalccClassifier("sex").checked_options(), [])
    region_of = (X.tenure > 0).to_numpy(int)
    cells = Cells(sample, sample.outcomes, [(0 * region_of, 0.5), (region_of, 0.5)], caution=1)
    objective = Objective(cells, Goal(metric, 0.5, 1, (0.45, 0.55)))
    pool = search.ScoredPool([Scorer(())], X.skill.to_numpy()[None])
    blocks = search.Blocks.of(sample, region_of, 2, blind=False)
    candidates = [[Member(0, c, "") for c in np.linspace(-1, 2, 13)]] * (2 * sample.group_count)

    def loss(members):
        tallies = cells.tally(pool.decide(blocks, members))
        return objective.strict_error(tallies[0]) + objective.bias.value(tallies)

    start = loss([block[0] for block in candidates])
    few = loss(search.improve(objective, pool, blocks, candidates, doubt=0))
    monkeypatch.setattr(search, "GROUPS_AT_ONCE", 100)
    whole = loss(search.improve(objective, pool, blocks, candidates, doubt=0))
    assert few < start - 1
    assert few < whole + 0.02


@pytest.mark.thorough
def test_taking_the_rows_in_runs_and_the_jobs_in_turn_changes_nothing(monkeypatch):
    X, y = skewed(500, 0)
    expected = learned(X, y, "sex").predict_proba(X)
    monkeypatch.setattr(parallel, "ROWS_AT_ONCE", 70)
    monkeypatch.setattr(parallel, "LARGE_TABLE", 0)
    assert learned(X, y, "sex").predict_proba(X) == pytest.approx(expected, abs=1e-5)


@pytest.mark.thorough
def test_many_people_earn_more_trees_where_they_help(monkeypatch):
    def rows(seed):
        X, _ = skewed(8000, seed)
        merit = 4 * np.sin(3 * X.skill) + 4 * np.cos(4 * X.tenure)
        return X, np.random.default_rng(seed + 9).random(len(X)) < expit(merit)

    usual = learned(*rows(0), "sex", n_regions=1)
    monkeypatch.setattr(scorecard, "MANY_PEOPLE", 2000)
    monkeypatch.setattr(scorecard, "PEOPLE_PER_FURTHER_ROUND", 1000)
    larger = learned(*rows(0), "sex", n_regions=1)
    # A number that turns also has steps, each of which is a tree of one split.
    sizes = [[len(list(splits(t))) for t in m.model_.scorers[0].trees] for m in (usual, larger)]
    few, many = (sum(size for size in each if size > 1) for each in sizes)
    assert few <= 36 < many
    X, y = rows(1)
    assert log_loss(y, larger.predict_proba(X)) < log_loss(y, usual.predict_proba(X))


@pytest.mark.thorough
def test_many_categories_get_the_points_that_they_add_beside_other_columns():
    """On their own all jobs look alike, because the better ones go with less skill."""
    random = np.random.default_rng(0)
    job, worth = random.integers(0, 100, 12_000), random.normal(0, 1, 100)
    X, _ = skewed(len(job), 0)
    X = X.assign(job=[f"job {n}" for n in job], skill=X.tenure - worth[job]).drop(columns="tenure")
    y = random.random(len(X)) < expit(3 * (X.skill + worth[job]))
    model = learned(X, y, "sex", n_regions=1)
    jobs = pd.DataFrame({"sex": "F", "skill": 0.0, "job": [f"job {n}" for n in range(100)]})
    assert np.corrcoef(model.decision_function(jobs), worth)[0, 1] > 0.95
    deep = [tree for tree in model.model_.scorers[0].trees if depth(tree) > 1]
    assert Scorer(tuple(deep)).columns <= {"skill"}
    assert learned(X[["sex", "job"]][:1500], worth[job[:1500]] > 0, "sex").model_.features
