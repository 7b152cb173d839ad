"""Experiment 4: the time to decide on new rows, as the number of groups grows."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

import duckdb
import numpy as np

import falcc_db
from benchmarks.paper.budget import cpu_budget
from benchmarks.paper.methods.base import METRICS, Method
from benchmarks.paper.methods.catalogue import METHODS
from benchmarks.paper.methods.ours import RECIPE, Falcc
from benchmarks.paper.runner import Figures, Job
from benchmarks.paper.scoring import Trial, trial_of
from benchmarks.paper.splits import People
from benchmarks.paper.synthetic import generate
from benchmarks.paper.tasks import Task
from falcc_exporters.arrays import Indices

GROUP_COUNTS = (2, 3, 4, 6, 8)
BATCH = 10_000
REPEATS = 5
ENOUGH_SECONDS = 2.0
BUDGET_SHARE = 1 / 6
"""Deciding gets less time than a whole fit, since FALCES would use all of it on many groups."""
IN_SQL = " in SQL"
TIMED: dict[str, Callable[[], Method]] = {
    "FALCC default": Falcc,
    "FALCC recipe": partial(Falcc, **RECIPE),
    **{name: METHODS[name] for name in ("FALCES", "FALCES-PFA", "FaX")},
}
NAMES = (
    *(name + where for name in TIMED if name.startswith("FALCC") for where in ("", IN_SQL)),
    *(name for name in TIMED if not name.startswith("FALCC")),
)


def online_jobs(most_rows: int | None) -> Iterator[Job]:
    tasks = [
        replace(generate("implicit", 0.3, groups=count), name=f"{count} groups").comparable(
            most_rows
        )
        for count in GROUP_COUNTS
    ]
    for task, name in product(tasks, NAMES):
        work = partial(time_decisions, task, name, min(BATCH, len(task)))
        yield Job("online", task, 0, name, METRICS[:1], work)


def time_decisions(task: Task, name: str, batch: int, budget: float) -> list[Figures]:
    trial = trial_of(task, 0)
    people = trial.test.people.take(np.arange(batch) % len(trial.test.people))
    with ExitStack() as cleanup:
        with cpu_budget(budget):
            method = _fitted(trial, name.removesuffix(IN_SQL))
        decide: Callable[[], Indices] = partial(method.predict, people)
        if isinstance(method, Falcc) and name.endswith(IN_SQL):
            connection = cleanup.enter_context(duckdb.connect(config={"threads": 1}))
            decide = _deployed(connection, method, people)
        seconds: list[float] = []
        with cpu_budget(budget * BUDGET_SHARE):
            while len(seconds) < REPEATS and sum(seconds) < ENOUGH_SECONDS:
                started = time.perf_counter()
                decide()
                seconds.append(time.perf_counter() - started)
    return [{"microseconds": 1e6 * statistics.median(seconds) / batch}]


@lru_cache(maxsize=1)
def _fitted(trial: Trial, name: str) -> Method:
    return TIMED[name]().fit(trial.history, METRICS[0])


def _deployed(
    connection: duckdb.DuckDBPyConnection, method: Falcc, people: People
) -> Callable[[], Indices]:
    """The query that decides on `people` from a table, once it is known to agree with Python."""
    falcc_db.deploy(connection, method.classifier)
    connection.from_df(people.frame).create("applicants")

    def decide() -> Indices:
        query = connection.sql("SELECT falcc_predict(*) AS decision FROM applicants")
        return np.asarray(query.fetchnumpy()["decision"])

    if not np.array_equal(decide(), method.predict(people)):
        raise RuntimeError("SQL and Python disagree, so their times cannot be compared.")
    return decide
