"""End a command that is told to stop without a traceback, and without leaving anyone's rows."""

import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from falcc_db.atomic import scratch_folder, sweeping

STOP_SIGNALS = [
    each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
]


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Run a command with all its temporary files in one folder, which goes however it ends."""
    with _unwinding_on_signals(), sweeping(), scratch_folder() as folder:
        # Libraries such as openpyxl put rows in temporary files of their own.
        usual, tempfile.tempdir = tempfile.tempdir, str(folder)
        try:
            yield
        finally:
            tempfile.tempdir = usual


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt  # On this exception, DuckDB and psycopg cancel their query.

    try:
        with ExitStack() as handlers:
            may_handle = threading.current_thread() is threading.main_thread()
            for number in STOP_SIGNALS:
                # A signal that the caller ignores, as nohup does, stays ignored.
                if may_handle and signal.getsignal(number) != signal.SIG_IGN:
                    handlers.callback(signal.signal, number, signal.signal(number, unwind))
            yield
    finally:
        # Libraries turn the interruption into errors of their own, so the exception is no guide.
        # Dying by the signal itself tells a shell or a scheduler why the command ended.
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])
