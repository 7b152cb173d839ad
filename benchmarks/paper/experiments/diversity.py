"""Experiment 2: the recipe's regions and selection over pools of more or less diverse trees."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import product

from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.paper.budget import cpu_budget
from benchmarks.paper.methods.base import METRICS, Pool, answers, decider
from benchmarks.paper.methods.ours import FalccOver
from benchmarks.paper.runner import Figures, Job
from benchmarks.paper.scoring import Trial, trial_of
from benchmarks.paper.tasks import Task
from falcc_db.training.learners.paper import diversity

KINDS = ("AdaBoost", "random forest")
DEPTHS = (1, 2, 3, 5, 7)
SIZES = (5, 10, 20)
MOST_TASKS = 4


def diversity_jobs(tasks: Sequence[Task], seeds: int) -> Iterator[Job]:
    """On the smallest tasks only, since each needs many pools."""
    smallest = sorted(tasks, key=len)[:MOST_TASKS]
    for task, seed, kind, depth, size in product(smallest, range(seeds), KINDS, DEPTHS, SIZES):
        work = partial(_measure, task, seed, kind, depth, size)
        yield Job(
            "diversity", task, seed, f"{kind}, depth {depth}, {size} trees", METRICS[:1], work
        )


@lru_cache(maxsize=1)
def _trees(trial: Trial, kind: str, depth: int) -> Pool:
    """The largest pool. A smaller ensemble with the same seed would be its first trees."""
    training, seed = trial.history.training, trial.history.seed
    if kind == "AdaBoost":
        ensemble = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth))
    else:
        ensemble = RandomForestClassifier(max_depth=depth)
    ensemble.set_params(n_estimators=max(SIZES), random_state=seed)
    ensemble.fit(training.people.inputs, training.outcomes)
    return [decider(tree) for tree in ensemble.estimators_]


def _measure(
    task: Task, seed: int, kind: str, depth: int, size: int, budget: float
) -> list[Figures]:
    trial = trial_of(task, seed)
    with cpu_budget(budget):
        pool = _trees(trial, kind, depth)[:size]
        method = FalccOver(lambda _: pool).fit(trial.history, METRICS[0])
        decisions = method.predict(trial.test.people)
    validation = trial.history.validation
    entropy = diversity(validation.outcomes == answers(pool, validation.people).T)
    return [trial.figures(decisions, METRICS[0]) | {"entropy": entropy}]
