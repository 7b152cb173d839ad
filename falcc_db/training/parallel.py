"""Use every core, and get the same model on any number of them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")


@cache
def _native_threads() -> ThreadpoolController:
    return ThreadpoolController()


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Run each job on one thread, since native threads add floats in a varying order."""

    def on_one_thread(job: Job) -> Result:
        # OpenMP's limit belongs to the calling thread, whereas BLAS has one for the process.
        with _native_threads().select(user_api="openmp").limit(limits=1):
            return work(job)

    with (
        _native_threads().select(user_api="blas").limit(limits=1),
        ThreadPoolExecutor(cpu_count()) as threads,
    ):
        return list(threads.map(on_one_thread, jobs))
