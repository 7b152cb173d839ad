"""What every command shows in the same way: errors, progress and tables."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
import pandas as pd
from rich.console import Console
from rich.text import Text

from falcc_db.errors import FalccError
from falcc_db.model.summary import printable


class Commands(click.Group):
    """Turns the errors that a user can fix into one message, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (FalccError, OSError) as error:
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error


@contextmanager
def showing_progress() -> Iterator[None]:
    """A spinner on a terminal, and a line per step in a log. Both go to standard error."""
    console, logger = Console(stderr=True), logging.getLogger("falcc_db")

    with console.status("Starting") as status:

        class Show(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                step = printable(record.getMessage())
                if console.is_terminal:
                    status.update(Text(step))
                else:
                    click.echo(step, err=True)

        handler, level = Show(), logger.level
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)


def echo_table(table: pd.DataFrame) -> None:
    shown = table.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
    click.echo(
        shown.rename(columns=printable).to_string(
            index=False, na_rep="-", float_format="{:.3f}".format
        )
    )
