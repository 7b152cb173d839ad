"""Experiments 1 and 3: fit methods, and measure their accuracy and bias on the test rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product

from benchmarks.paper.budget import cpu_budget
from benchmarks.paper.methods.base import METRICS, Method
from benchmarks.paper.methods.ours import Falcc, Recipe
from benchmarks.paper.runner import Figures, Job
from benchmarks.paper.scoring import trial_of
from benchmarks.paper.tasks import Task
from falcc_db.metrics import Metric

PROXY_STRATEGIES: dict[str, Callable[[], Method]] = {
    "recipe, no mitigation": partial(Recipe, "none"),
    "recipe, reweigh": partial(Recipe, "reweigh"),
    "recipe, remove": partial(Recipe, "remove"),
    "FALCC default": Falcc,
}


def quality_jobs(
    tasks: Sequence[Task], seeds: int, methods: Mapping[str, Callable[[], Method]]
) -> Iterator[Job]:
    return _jobs("quality", tasks, seeds, methods, METRICS)


def proxy_jobs(tasks: Sequence[Task], seeds: int) -> Iterator[Job]:
    return _jobs("proxies", tasks, seeds, PROXY_STRATEGIES, METRICS[:1])


def _jobs(
    experiment: str,
    tasks: Sequence[Task],
    seeds: int,
    methods: Mapping[str, Callable[[], Method]],
    metrics: Sequence[Metric],
) -> Iterator[Job]:
    """One job for each distinct fit. It is scored under every metric that it stands for."""
    for task, seed, (name, make) in product(tasks, range(seeds), methods.items()):
        method = make()
        for aim in method.aims:
            if served := tuple(metric for metric in metrics if method.aim_for(metric) == aim):
                work = partial(_measure, task, seed, make, aim, served)
                yield Job(experiment, task, seed, name, served, work)


def _measure(
    task: Task,
    seed: int,
    make: Callable[[], Method],
    aim: Metric,
    served: Sequence[Metric],
    budget: float,
) -> list[Figures]:
    trial = trial_of(task, seed)
    with cpu_budget(budget):
        decisions = make().fit(trial.history, aim).predict(trial.test.people)
    return [trial.figures(decisions, metric) for metric in served]
