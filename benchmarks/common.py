"""The public tables, and ways to measure, that the benchmarks share."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import click
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

Result = TypeVar("Result")

TABLES = {
    "compas": ("paper/compas.csv", "Two_yr_Recidivism", ["Race"]),
    "communities": ("paper/communities.csv", "crime", ["race"]),
    "social30": ("paper/social30.csv", "label", ["sensitive"]),
    "implicit30": ("paper/implicit30.csv", "label", ["sensitive"]),
    "adult_sex": ("paper/adult.csv", "salary", ["sex"]),
    "adult_sex_race": ("paper/adult.csv", "salary", ["sex", "race"]),
    "credit_card": ("raw/credit_card.csv", "default payment", ["SEX"]),
    "bank": ("raw/bank.csv", "y", ["marital"]),
    "law_school": ("raw/law_school.csv", "pass_bar", ["race"]),
    "german_credit": ("raw/german_credit.csv", "class-label", ["sex"]),
}
LARGE_TABLES = {
    "acs_income": ("large/acs_income.parquet", "PINCP", ["SEX"]),
    "hmda": ("large/hmda.parquet", "high_priced", ["race"]),
}
MOST_ROWS = 300_000
"""The peers read a column for each category, so more rows of acs_income would not fit in memory."""

data_option = click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of public tables. docs/figures.md says how to fill it.",
)


def read_table(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """Give the columns, a label of 0 and 1, and the sensitive columns' names."""
    file, label, sensitive = (TABLES | LARGE_TABLES)[name]
    if name in TABLES:
        columns = pd.read_csv(folder / file, usecols=lambda column: column != "index")
    else:
        columns = pd.read_parquet(folder / file).dropna(subset=sensitive)
        columns = columns.sample(min(len(columns), MOST_ROWS), random_state=0, ignore_index=True)
    outcomes = columns.pop(label)
    return columns, (outcomes == outcomes.max()).astype(int), sensitive


def plain_booster() -> HistGradientBoostingClassifier:
    """What a team would train with no thought of fairness: 40 trees of depth 4."""
    shape = {"max_depth": 4, "max_iter": 40, "learning_rate": 0.2}
    return HistGradientBoostingClassifier(**shape, early_stopping=False, random_state=0)


def best_seconds(work: Callable[[], object], attempts: int = 3) -> float:
    def attempt() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(attempt() for _ in range(attempts))


def peak_megabytes() -> float:
    """The most memory that this process has held so far."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def in_new_process(work: Callable[..., Result], *arguments: Any) -> Result:
    """So that its peak memory is its own. A spawned child would inherit its parent's peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(work, *arguments).result()
