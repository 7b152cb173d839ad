"""What every command shows in the same way: progress and tables."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click
import pandas as pd
from rich.console import Console
from rich.text import Text

from falcc_db.display import printable, table


@contextmanager
def showing_progress() -> Iterator[None]:
    """A spinner on a terminal, and a line per step in a log. Notes stay, on standard error too."""
    console, logger = Console(stderr=True), logging.getLogger("falcc_db")

    with console.status("Starting") as status:

        class Show(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                step = printable(record.getMessage())
                if not console.is_terminal:
                    click.echo(step, err=True)
                elif record.levelno < logging.WARNING:
                    status.update(Text(step))
                else:
                    console.print(Text(step), soft_wrap=True)

        handler, level = Show(), logger.level
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)


def echo_table(frame: pd.DataFrame) -> None:
    rows = frame.itertuples(index=False)
    click.echo(table(frame.columns, ([_shown(cell) for cell in row] for row in rows)))


def echo_titled(title: str, frame: pd.DataFrame) -> None:
    if not frame.empty:
        click.echo(f"\n{printable(title)}\n")
        echo_table(frame)


def _shown(cell: object) -> str:
    if pd.isna(cell):
        return "-"
    return f"{cell:.3f}" if isinstance(cell, float) else str(cell)
