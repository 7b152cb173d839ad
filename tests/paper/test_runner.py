import io

import pytest
from rich.console import Console

from benchmarks.paper.budget import OverBudget, cpu_budget
from benchmarks.paper.runner import Job, Store, run
from benchmarks.paper.splits import split
from benchmarks.paper.synthetic import generate

TASK = generate("social", 0.3, rows=200)


def job(method, work, task=TASK):
    return Job("quality", task, 0, method, ("demographic_parity",), work)


def statuses(jobs, folder, budget=1.0):
    store = Store(folder / "runs.sqlite")
    run(jobs, store, budget, Console(file=io.StringIO()))
    return store.table(jobs)["status"].tolist()


def finish(budget):
    return [{"accuracy": 1.0}]


def never_finish(budget):
    with cpu_budget(budget):
        while True:
            pass


def interrupt(budget):
    raise KeyboardInterrupt


def fail(budget):
    raise ValueError("cannot")


def test_an_interrupted_run_resumes_without_repeating_work(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        statuses([job("a", finish), job("b", interrupt), job("c", finish)], tmp_path)
    assert statuses([job("a", fail), job("b", finish), job("c", finish)], tmp_path) == ["ok"] * 3


def test_results_are_not_reused_for_other_rows_of_the_same_name(tmp_path):
    statuses([job("a", finish)], tmp_path)
    assert statuses([job("a", fail, generate("social", 0.3, rows=201))], tmp_path) == ["failed"]


def test_a_run_over_budget_is_kept_and_repeated_only_with_more_time(tmp_path):
    assert statuses([job("a", never_finish)], tmp_path, 0.01) == ["over budget"]
    assert statuses([job("a", finish)], tmp_path, 0.01) == ["over budget"]
    assert statuses([job("a", finish)], tmp_path, 0.02) == ["ok"]


def test_a_failure_stops_nothing_and_is_tried_again(tmp_path):
    assert statuses([job("a", fail), job("b", finish)], tmp_path) == ["failed", "ok"]
    assert statuses([job("a", finish)], tmp_path) == ["ok"]


def test_shared_work_over_budget_is_not_attempted_twice():
    history, attempts = split(TASK, seed=0)[0], []

    def slow_pool(history):
        attempts.append(history)
        never_finish(0.01)

    for _ in range(2):
        with pytest.raises(OverBudget):
            history.shared(slow_pool)
    assert len(attempts) == 1
