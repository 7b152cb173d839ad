"""End a command that is told to stop without a traceback, and without leaving anyone's rows."""

import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext

from falcc_db.atomic import scratch_folder, sweeping

STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
SECONDS_TO_UNWIND = 2


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Run a command with all its temporary files in one folder, which goes however it ends."""
    may_handle = threading.current_thread() is threading.main_thread()
    with (
        _unwinding_on_signals() if may_handle else nullcontext(),
        sweeping() as sweep_now,
        _with_deadline(sweep_now) if may_handle else nullcontext(),
        scratch_folder() as folder,
    ):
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
        raise KeyboardInterrupt  # On this exception, psycopg cancels its query.

    try:
        with ExitStack() as handlers:
            for number in STOP_SIGNALS:
                # A signal that the caller ignores, as nohup does, stays ignored.
                if signal.getsignal(number) != signal.SIG_IGN:
                    handlers.callback(signal.signal, number, signal.signal(number, unwind))
            yield
    finally:
        # Libraries turn the interruption into errors of their own, so the exception is no guide.
        # Dying by the signal itself tells a shell or a scheduler why the command ended.
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])


@contextmanager
def _with_deadline(sweep_now: Callable[[], object]) -> Iterator[None]:
    """End the process soon after a signal, even if its main thread does not unwind.

    Python runs a handler only in the main thread, which may be inside a long query or a long fit.
    It also writes each signal's number to a socket at once, and another thread watches that.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)

    def watch() -> None:
        with reader:
            while number := reader.recv(1):
                if number[0] in STOP_SIGNALS:
                    time.sleep(SECONDS_TO_UNWIND)
                    sweep_now()
                    os._exit(128 + number[0])

    threading.Thread(target=watch, daemon=True).start()
    with writer:
        usual = signal.set_wakeup_fd(writer.fileno())
        try:
            yield
        finally:
            signal.set_wakeup_fd(usual)
