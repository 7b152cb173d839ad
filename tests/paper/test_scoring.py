import numpy as np
import pandas as pd
import pytest

from benchmarks.paper import ranking, tables
from benchmarks.paper.scoring import BIASES, Trial
from benchmarks.paper.synthetic import generate


def runs_of(*rows):
    runs = pd.DataFrame(rows, columns=["set", "method", "accuracy", "bias", "status"])
    return runs.assign(
        experiment="quality", metric="demographic_parity", **dict.fromkeys(BIASES, runs["bias"])
    )


def test_figures_of_known_decisions():
    trial = Trial(generate("social", 0.3, rows=2_000), seed=0)
    groups = trial.test.people.groups
    constant = trial.figures(np.ones_like(groups), "demographic_parity")
    assert constant == {"accuracy": 100 * trial.test.outcomes.mean()} | dict.fromkeys(BIASES, 0)
    by_group = trial.figures(groups, "demographic_parity")
    assert [by_group[bias] for bias in BIASES] == pytest.approx([50, 50, 50, 50], abs=1.5)


def test_pareto_front_keeps_ties_and_drops_the_dominated_and_the_missing():
    costs = np.array([[1, 3], [1, 3], [1, 4], [2, 1], [3, 3], [np.nan, 0]])
    assert ranking.pareto_optimal(costs).tolist() == [True, True, False, True, False, False]


def test_ranking_counts_fronts_and_the_top_three():
    figures = {"a": (90, 10), "b": (85, 12), "c": (80, 9), "d": (50, 0)}
    runs = runs_of(*(("one", name, *pair, "ok") for name, pair in figures.items()))
    shares = ranking.ranking(ranking.mean_figures(runs), list(figures))
    assert shares["local, Pareto"].tolist() == [100, 0, 100, 100]
    assert shares["local, top 3"].tolist() == [100, 100, 100, 0]


def test_falces_best_is_the_best_variant_of_each_set():
    runs = runs_of(
        ("one", "FALCES", 80, 2, "ok"),
        ("one", "FALCES-PFA", 70, 2, "ok"),
        ("two", "FALCES", None, None, "over budget"),
        ("two", "FALCES-PFA", 60, 2, "ok"),
    )
    assert tables.overall(ranking.mean_figures(runs)).loc["FALCES-BEST", "accuracy"] == 70


def test_a_run_over_budget_is_shown_and_cannot_flatter_a_mean():
    runs = runs_of(
        ("easy", "iFair", 99, 0, "ok"),
        ("hard", "iFair", 99, 0, "ok"),
        ("hard", "iFair", None, None, "over budget"),
    )
    report = tables.report(runs, absent_sets=["acs2017"])
    assert "|iFair|–|–|–|–|–|–|–|1 over budget|" in report
    assert "Not run, for want of the data: acs2017." in report
