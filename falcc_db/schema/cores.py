"""Read and decide many rows on all cores. NumPy lets other threads run while it computes."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")

ROWS_PER_JOB = 2**16
"""The arrays of this many rows stay in the processor's cache."""


def on_all_cores(work: Callable[[Job], Result], jobs: Iterable[Job], rows: int) -> list[Result]:
    """Do the jobs side by side, if they have enough rows to pay for the threads."""
    if rows <= ROWS_PER_JOB:
        return list(map(work, jobs))
    from joblib import cpu_count  # Importing joblib would slow the start of every command.

    # The idle threads of BLAS would spin against these, and nearly double the time.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(cpu_count()) as threads:
        return list(threads.map(work, jobs))
