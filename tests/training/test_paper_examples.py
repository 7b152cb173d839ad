"""The running example of the FALCC paper (its Table 2), and its formulas by hand."""

import numpy as np
import pandas as pd
import pytest

from falcc_db import deploy, metrics
from falcc_db.model.groups import Groups
from falcc_db.model.model import Member, Model
from falcc_db.model.regions import Axis, Regions, coordinates, nearest
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.schema.reading import read_rows
from falcc_db.training.data.sample import Sample
from falcc_db.training.learners.paper import diversity
from falcc_db.training.regions import clustering, space
from falcc_db.training.selection.combinations import combination_losses, shortlist
from falcc_db.training.selection.goal import Goal
from falcc_exporters.scorer import Scorer
from tests.support import assert_parity, with_model

TABLE = pd.DataFrame(
    [
        (1, 0.8, 1, 66, 1, 1, 0, 1, 1),
        (1, 0.75, 0, 4, 1, 2, 1, 1, 0),
        (0, 0.1, 1, 7, 1, 1, 1, 0, 1),
        (0, 0.2, 0, 5, 0, 2, 0, 0, 0),
        (1, 0.9, 0, 4, 0, 2, 0, 1, 0),
        (0, 0.45, 0, 95, 0, 1, 0, 0, 1),
        (0, 0.0, 1, 1, 1, 2, 0, 0, 1),
    ],
    columns=["gender", "sickLeave", "mgt", "dpt", "label", "cluster", "m1", "m2", "m3"],
)
GOAL = Goal("demographic_parity", 0.5)
DISCRIMINATED, FAVORED = 1, 0
GENDER = Column("gender", "number", categories=(1.0, 0.0), sensitive=True)
GROUPS = Groups((GENDER,), ((1.0,), (0.0,)))
LABEL = Label("label", "BIGINT", ("0", "1"))


def counts_in(cluster):
    rows = TABLE[TABLE.cluster == cluster]
    groups = (rows.gender == FAVORED).to_numpy(int)
    by_member = [metrics.tally(rows[m], rows.label, groups, 2) for m in ("m1", "m2", "m3")]
    return np.stack(by_member, axis=1)


def losses_in(cluster):
    combinations = shortlist(counts_in(cluster), GOAL)
    losses, _ = combination_losses(counts_in(cluster), combinations, GOAL)
    return {(f"m{d + 1}", f"m{f + 1}"): x for (d, f), x in zip(combinations, losses, strict=True)}


def as_sample(table):
    features = tuple(Column(name, "number") for name in ("sickLeave", "mgt", "dpt"))
    rows = read_rows(table, (*features, GENDER))
    outcomes = table.label.to_numpy(float)
    ones, people = np.ones(len(table)), np.arange(len(table))
    return Sample(LABEL, features, GROUPS, rows, outcomes, GROUPS.assign(rows), ones, ones, people)


def test_example_3_1_three_models_and_two_groups_give_nine_combinations():
    assert len(losses_in(1)) == 9


def test_example_3_2_sick_leave_is_removed_as_a_proxy():
    sample = as_sample(TABLE)
    axes = space.all_axes(sample)
    assert space.proxy_weights(axes, sample, "remove", 0.5, []).tolist() == [0, 1, 1]
    assert space.proxy_weights(axes, sample, "remove", 0.5, ["sickLeave"]).tolist() == [1, 1, 1]
    assert space.proxy_weights(axes, sample, "remove", 0.95, []).tolist() == [1, 1, 1]


def test_a_strong_correlation_that_is_not_significant_removes_nothing():
    sample = as_sample(TABLE.iloc[[0, 2, 5]])
    assert abs(sample.values.sickLeave.corr(sample.values.gender)) > 0.5
    assert space.proxy_weights(space.all_axes(sample), sample, "remove", 0.5, []).all()


def test_equation_1_weighs_by_one_less_the_absolute_correlation():
    sample = as_sample(TABLE)
    expected = 1 - TABLE[["sickLeave", "mgt", "dpt"]].corrwith(TABLE.gender).abs()
    weights = space.proxy_weights(space.all_axes(sample), sample, "reweigh", 0.5, [])
    assert weights == pytest.approx(expected.tolist())


def test_example_3_3_no_rows_are_borrowed_when_each_cluster_has_both_groups():
    regions = Regions((Axis("dpt", 0, 1),), ((80,), (4,)), (2, 5))
    rows, region_of = clustering.with_neighbours(regions, as_sample(TABLE))
    assert rows.tolist() == list(range(7))
    assert region_of.tolist() == [0, 1, 1, 1, 1, 0, 1]


def test_a_region_without_a_group_borrows_its_15_nearest_rows():
    gender = [FAVORED] * 40 + [DISCRIMINATED] * 30
    dpt = [0] * 20 + [100] * 20 + list(range(129, 99, -1))
    table = pd.DataFrame({"gender": gender, "dpt": dpt, "sickLeave": 0, "mgt": 0, "label": 0})
    regions = Regions((Axis("dpt", 0, 1),), ((0,), (100,)), (20, 50))
    rows, region_of = clustering.with_neighbours(regions, as_sample(table))
    assert table.dpt[rows[70:]].tolist() == list(range(100, 115))
    assert region_of[70:].tolist() == [0] * 15


def test_example_3_4_cluster_2_takes_m1_and_m3_at_no_loss():
    losses = losses_in(2)
    assert [pair for pair, loss in losses.items() if loss == 0] == [("m1", "m3")]


def test_example_3_4_cluster_1_has_better_choices_than_the_paper_names():
    losses = losses_in(1)
    assert losses["m3", "m3"] == pytest.approx(1 / 6)
    assert min(losses.values()) == pytest.approx(1 / 8)
    best = [pair for pair, loss in losses.items() if loss == pytest.approx(1 / 8)]
    assert best == [("m2", "m1"), ("m3", "m1")]


def test_example_3_5_the_new_employee_is_decided_by_m1(conn):
    axes = (Axis("mgt", 0, 1), Axis("dpt", 0, 1))
    clusters = TABLE.groupby("cluster")[["mgt", "dpt"]].mean().round().astype(int)
    model = Model(
        label=LABEL,
        features=(Column("mgt", "number"), Column("dpt", "number")),
        groups=GROUPS,
        regions=Regions(axes, tuple(map(tuple, clusters.to_numpy().tolist())), (3, 4)),
        scorers=(Scorer.of([1.0]), Scorer.of([-1.0]), Scorer.of([-2.0])),
        pool=tuple(Member(number, 0.0, f"m{number + 1}") for number in range(3)),
        model_map=((2, 2, 2), (0, 2, 2)),
    )
    employee = pd.DataFrame({"gender": [DISCRIMINATED], "mgt": [0], "dpt": [3.3]})
    decided = model.decide(employee).iloc[0]
    assert (decided.falcc_region, model.pool[decided.falcc_model].description) == (1, "m1")
    deploy(conn, with_model(model))
    conn.register("employee", employee)
    assert_parity(conn, model, "employee", employee)


@pytest.mark.parametrize(
    ("metric", "favorable", "expected"),
    [
        ("demographic_parity", None, (abs(5 / 10 - 7 / 20) + abs(2 / 10 - 7 / 20)) / 2),
        ("equal_opportunity", 1, (abs(4 / 6 - 5 / 10) + abs(1 / 4 - 5 / 10)) / 2),
        ("equal_opportunity", 0, (abs(1 / 4 - 2 / 10) + abs(1 / 6 - 2 / 10)) / 2),
        ("equalized_odds", None, (5 / 24 + 1 / 24) / 2),
        ("treatment_equality", None, (abs(1 / 3 - 2 / 7) + abs(1 / 4 - 2 / 7)) / 2),
        ("consistency", None, (7 * 13 / 20 + 13 * 7 / 20) / 20),
    ],
)
def test_table_3(metric, favorable, expected):
    counts = np.array([[4.0, 1, 2, 3], [1, 1, 3, 5]])
    assert metrics.bias(counts, metric, favorable) == pytest.approx(expected)


def test_an_empty_denominator_is_unknown_in_reports_and_left_out_in_selection():
    no_positives_in_second = np.array([[4.0, 1, 2, 3], [0, 1, 0, 9]])
    assert np.isnan(metrics.bias(no_positives_in_second, "equal_opportunity", 1))
    assert metrics.loss(no_positives_in_second, "equal_opportunity", 0.5, 1) == 0.5 * 4 / 20


def test_diversity_is_the_non_pairwise_entropy():
    assert diversity(np.ones((5, 4), bool)) == 0
    is_right = np.array([[1, 1], [1, 0], [0, 0], [0, 0], [0, 0]], bool)
    assert diversity(is_right) == (2 / 2 + 1 / 2) / 2


@pytest.mark.parametrize("rule", ["log_means", "elbow"])
def test_k_is_found_on_plain_clusters(rule):
    random = np.random.default_rng(0)
    centres = np.array([[0, 0], [10, 0], [0, 10], [10, 10], [20, 5]])
    spots = centres[np.arange(1000) % 5] + random.normal(0, 0.3, (1000, 2))
    table = pd.DataFrame(spots, columns=["mgt", "dpt"])
    sample = as_sample(table.assign(gender=np.arange(1000) % 2, sickLeave=0, label=0))
    regions = clustering.draw_regions(space.all_axes(sample), sample, rule, seed=0)
    assert regions.people == (200,) * 5


def test_an_outlier_gets_no_region_of_its_own():
    dpt = np.r_[np.arange(300) % 3, 1e6]
    table = pd.DataFrame({"dpt": dpt, "gender": np.arange(301) % 2})
    sample = as_sample(table.assign(sickLeave=0, mgt=0, label=0))
    regions = clustering.draw_regions(space.all_axes(sample), sample, 4, seed=0)
    points = coordinates(regions.axes, sample.values)
    assert sorted(np.bincount(nearest(points, np.array(regions.centroids)))) == [100, 100, 101]


@pytest.mark.thorough
@pytest.mark.parametrize("metric", ["demographic_parity", "equalized_odds", "treatment_equality"])
def test_the_search_comes_close_to_brute_force(metric):
    random, goal, shortfalls = np.random.default_rng(0), Goal(metric, 0.5), []
    for _ in range(20):
        truths = random.integers(10, 100, (4, 1, 2))
        hits = random.binomial(truths, random.uniform([0.3, 0], [1, 0.7], (4, 8, 2)))
        counts = np.concatenate([hits, truths - hits], axis=-1).astype(float)
        exact, searched = (
            combination_losses(counts, shortlist(counts, goal, limit), goal)[0].min()
            for limit in (8**4, 0)
        )
        shortfalls.append(searched - exact)
    assert np.count_nonzero(shortfalls) <= 2
    assert max(shortfalls) < 0.005
