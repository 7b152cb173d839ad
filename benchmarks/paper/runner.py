"""Run jobs with progress, and store each result at once so that an interrupted run can resume."""

import json
import logging
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from benchmarks.paper.budget import OverBudget
from benchmarks.paper.tasks import Task
from falcc_db.metrics import Metric

OK, OVER_BUDGET, FAILED, NOT_RUN = "ok", "over budget", "failed", "not run"
Figures: TypeAlias = dict[str, float]

notes = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    experiment: str
    task: Task
    seed: int
    method: str
    metrics: tuple[Metric, ...]
    work: Callable[[float], list[Figures]]
    """Takes the budget in CPU seconds, and gives the figures for each of `metrics`."""

    @property
    def key(self) -> str:
        parts = (self.experiment, self.task.fingerprint, self.seed, self.method, *self.metrics)
        return "/".join(map(str, parts))

    def __str__(self) -> str:
        return f"{self.experiment}: {self.task.name}, seed {self.seed}, {self.method}"


class Store:
    """SQLite writes a result whole or not at all, however the process ends."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._execute("CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, result TEXT)")
        stored = self._execute("SELECT key, result FROM runs")
        self.results = {key: json.loads(text) for key, text in stored}

    def put(self, job: Job, result: dict[str, Any]) -> None:
        self._execute("REPLACE INTO runs VALUES (?, ?)", job.key, json.dumps(result))
        self.results[job.key] = result

    def forget(self, jobs: Sequence[Job], methods: Collection[str]) -> None:
        for job in jobs:
            if job.method in methods and self.results.pop(job.key, None):
                self._execute("DELETE FROM runs WHERE key = ?", job.key)

    def is_settled(self, job: Job, budget: float) -> bool:
        """A failure is tried again, and so is a run that has been given more time since."""
        result = self.results.get(job.key, {"status": NOT_RUN})
        if result["status"] == OVER_BUDGET:
            return bool(result["budget"] >= budget)
        return bool(result["status"] == OK)

    def table(self, jobs: Sequence[Job]) -> pd.DataFrame:
        """A row for every job and metric, finished or not."""
        rows = []
        for job in jobs:
            result = self.results.get(job.key, {"status": NOT_RUN})
            figures = result.get("figures", [{}] * len(job.metrics))
            rows += [
                {"experiment": job.experiment, "set": job.task.name, "seed": job.seed}
                | {"method": job.method, "metric": metric, "status": result["status"]}
                | {"cpu_seconds": result.get("seconds", 0) / len(job.metrics), **measured}
                for metric, measured in zip(job.metrics, figures, strict=True)
            ]
        return pd.DataFrame(rows)

    def _execute(self, statement: str, *values: str) -> list[Any]:
        with closing(sqlite3.connect(self._path)) as connection, connection:
            return connection.execute(statement, values).fetchall()


def run(jobs: Sequence[Job], store: Store, budget: float, console: Console) -> None:
    waiting = [job for job in jobs if not store.is_settled(job, budget)]
    columns = (MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}")
    with Progress(*columns, console=console, transient=True) as progress:
        line = progress.add_task("", total=len(jobs), completed=len(jobs) - len(waiting))
        for number, job in enumerate(waiting, len(jobs) - len(waiting) + 1):
            progress.update(line, description=str(job))
            store.put(job, result := _attempt(job, budget))
            progress.advance(line)
            if not console.is_terminal:
                console.out(f"{number}/{len(jobs)} {job}: {result['status']}")


def _attempt(job: Job, budget: float) -> dict[str, Any]:
    started = time.process_time()
    result: dict[str, Any]
    try:
        result = {"status": OK, "figures": job.work(budget)}
    except OverBudget:
        result = {"status": OVER_BUDGET, "budget": budget}
    except Exception as error:
        # One peer that cannot handle a table must not cost the user all the others.
        notes.error(f"{job} failed: {type(error).__name__}: {error}")
        result = {"status": FAILED}
    return result | {"seconds": time.process_time() - started}
