"""The flag --bands, which training and audits share, and the parser of all flags of its form."""

from collections.abc import Callable
from typing import Any

import click


def by_column(parse: Callable[[str], Any]) -> Callable[..., dict[str, Any] | None]:
    """A callback that gathers a repeated flag of the form COLUMN=VALUE into a dictionary."""

    def gather(_: click.Context, flag: click.Parameter, given: tuple[str, ...]) -> Any:
        pairs = (each.rpartition("=") for each in given)
        try:
            found = {name: parse(value) for name, _, value in pairs}
            if "" not in found:
                return found or None
        except ValueError:
            pass
        raise click.BadParameter(f"Write it as {flag.metavar}.")

    return gather


def numbers(text: str) -> list[float]:
    return [float(each) for each in text.split(",")]


bands_option = click.option(
    "--bands",
    multiple=True,
    metavar="COL=N,N",
    callback=by_column(numbers),
    help="Where a sensitive number is cut into bands, as in age=40,62. Repeatable.",
)
