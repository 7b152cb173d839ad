"""A limit on the CPU time of one run."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class OverBudget(BaseException):
    """Not an Exception, so that no library's `except Exception` swallows it."""


@contextmanager
def cpu_budget(seconds: float) -> Iterator[None]:
    """Raise OverBudget once the process has used `seconds`, as soon as native code returns."""

    def stop(*_: object) -> None:
        raise OverBudget

    previous = signal.signal(signal.SIGPROF, stop)
    try:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
