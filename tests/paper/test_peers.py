"""The defining property of each peer that is written here from its description."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

from benchmarks.paper.methods import ensembles, fair_smote, fairboost, ifair
from benchmarks.paper.methods.base import METRICS, answers
from benchmarks.paper.methods.ensembles import Decouple, Falces
from benchmarks.paper.methods.fax import Fax
from benchmarks.paper.methods.pools import split_pool
from benchmarks.paper.splits import People, split
from benchmarks.paper.synthetic import generate
from benchmarks.paper.tasks import Task

PARITY = METRICS[0]


@pytest.fixture(scope="module")
def social():
    return split(generate("social", 0.4, rows=3_000), seed=0)


def cutoffs(history):
    return [
        lambda people, column=column, cutoff=cutoff: (people.features[:, column] > cutoff) * 1
        for column, cutoff in itertools.product((0, 2), (0.4, 0.5, 0.6))
    ]


def in_other_group(people):
    return People(people.frame, people.features, 1 - people.groups, 2)


def disparity(decisions, people):
    return np.ptp(pd.Series(decisions).groupby(people.groups).mean())


def equation_2(decisions, outcomes, groups):
    disparities = [
        abs(decisions[groups == group].mean() - decisions.mean()) for group in set(groups)
    ]
    return (np.mean(decisions != outcomes) + np.mean(disparities)) / 2


def losses_by_combination(rows):
    decisions, groups = answers(cutoffs(None), rows.people), rows.people.groups
    return {
        combination: equation_2(
            decisions[np.arange(len(groups)), np.array(combination)[groups]], rows.outcomes, groups
        )
        for combination in itertools.product(range(decisions.shape[1]), repeat=2)
    }


def test_decouple_gives_everyone_the_combination_that_is_best_overall(social):
    history, _ = social
    decisions = Decouple(cutoffs).fit(history, PARITY).predict(history.validation.people)
    reached = equation_2(decisions, history.validation.outcomes, history.validation.people.groups)
    assert reached == pytest.approx(min(losses_by_combination(history.validation).values()))


@pytest.mark.parametrize("prefilter", [False, True])
def test_falces_takes_the_best_combination_around_each_person(social, prefilter, monkeypatch):
    monkeypatch.setattr(ensembles, "COMBINATIONS_AT_ONCE", 7)
    monkeypatch.setattr(ensembles, "PREFILTERED", 3)
    history, test = social
    people, validation = test.people.take(np.arange(40)), history.validation
    overall = losses_by_combination(validation)
    allowed = sorted(overall, key=overall.get)[: 3 if prefilter else None]
    decisions = Falces(cutoffs, prefilter=prefilter).fit(history, PARITY).predict(people)
    own = answers(cutoffs(None), people)
    for row, distances in enumerate(cdist(people.features, validation.people.features)):
        order = distances.argsort()
        around = np.concatenate([order[validation.people.groups[order] == g][:15] for g in (0, 1)])
        losses = losses_by_combination(validation.take(around))
        lowest = min(losses[combination] for combination in allowed)
        best = [combination for combination in allowed if losses[combination] < lowest + 1e-9]
        assert decisions[row] in {own[row, combination[people.groups[row]]] for combination in best}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_split_pool_learns_opposite_rules_for_two_groups():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=600), "group": random.integers(2, size=600)})
    outcomes = ((frame["x"] > 0) == frame["group"]).to_numpy(int)
    history, test = split(Task("crossed", frame, ("group",), outcomes), seed=0)
    is_right = answers(split_pool(history), test.people) == test.outcomes[:, None]
    assert is_right.mean(axis=0).min() > 0.9


def test_fairboost_flags_only_neighbourhoods_that_favour_the_favoured():
    is_favoured = np.array([True, False] * 3 + [True, True])
    decisions = np.array([1, 0, 0, 1, 1, 1, 1, 0])
    pairs = np.arange(8).reshape(4, 2)
    flagged = fairboost.treated_unfairly(decisions, is_favoured, pairs)
    assert flagged.tolist() == [True, False, False, False]


def test_fairboost_raises_the_weight_of_unfairly_treated_rows():
    x, group = np.linspace(0, 1, 1_000), np.arange(1_000) % 2
    outcomes = np.where(x < 0.2, group, x > 0.6).astype(int)
    task = Task("corner", pd.DataFrame({"x": x, "group": group}), ("group",), outcomes)
    history, _ = split(task, seed=0)
    weights = fairboost.FairBoost().fit(history, PARITY).weights
    position = history.training.people.features[:, 0]
    assert weights[position < 0.15].min() > 2
    assert np.all(weights[position > 0.7] == 1)


def test_fax_removes_the_groups_influence_without_handing_it_to_a_proxy():
    random = np.random.default_rng(0)
    group, merit, noise, blur = random.integers(2, size=4_000), *random.normal(size=(3, 4_000))
    frame = pd.DataFrame({"merit": merit, "proxy": group + blur / 2, "group": group})
    outcomes = (merit + 2 * group - 1 + noise / 2 > 0).astype(int)
    history, test = split(Task("proxy", frame, ("group",), outcomes), seed=0)
    fax, people = Fax().fit(history, PARITY), test.people
    unaware = LogisticRegression().fit(history.training.people.features, history.training.outcomes)
    assert np.array_equal(fax.chances(people), fax.chances(in_other_group(people)))
    assert disparity(fax.predict(people), people) < 0.1
    assert disparity(unaware.predict(people.features), people) > 0.25


def test_fair_smote_grows_every_group_and_outcome_to_one_size_with_new_rows(social):
    training = social[0].training
    features, groups, outcomes = fair_smote.balance(training, np.random.default_rng(0))
    before = pd.crosstab(training.people.groups, training.outcomes).to_numpy()
    assert before.max() > 2 * before.min()
    assert np.all(pd.crosstab(groups, outcomes) == before.max())
    assert len(np.unique(features, axis=0)) > 1.1 * len(training.people)


def test_fair_smote_drops_the_rows_whose_decision_depends_on_the_group(social):
    history, test = social
    model = LogisticRegression().fit(history.training.people.inputs, history.training.outcomes)
    people = test.people
    same = model.predict(people.inputs) == model.predict(in_other_group(people).inputs)
    assert not same.all()
    assert np.array_equal(fair_smote.passes_situation_test(model, people.features, people), same)
    fair = fair_smote.FairSmote().fit(history, PARITY).predict(people)
    assert disparity(fair, people) < disparity(model.predict(people.inputs), people) / 2


def test_ifair_slopes_match_finite_differences():
    random = np.random.default_rng(0)
    inputs, parameters = random.random((30, 4)), random.random(4 * (1 + ifair.PROTOTYPES))
    data = (inputs, cdist(inputs[:, :3], inputs[:, :3]))
    numeric = approx_fprime(parameters, lambda p: ifair.loss_and_slopes(p, *data)[0], 1e-7)
    assert ifair.loss_and_slopes(parameters, *data)[1] == pytest.approx(numeric, abs=1e-4)


def test_ifair_keeps_distances_between_people_and_forgets_their_group(monkeypatch):
    monkeypatch.setattr(ifair, "ROWS", 100)
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.random(600), "group": random.integers(2, size=600)})
    task = Task("line", frame, ("group",), (frame["x"] > 0.5).to_numpy(int))
    history, test = split(task, seed=0)
    model, people = ifair.IFair().fit(history, PARITY), test.people
    images = model.transform(people)
    assert np.abs(cdist(images, images) - cdist(people.features, people.features)).mean() < 0.03
    assert np.abs(images - model.transform(in_other_group(people))).max() < 0.03
