"""The flags that say something about each of several columns, which training and audits share."""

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


def _by_attribute(
    _context: click.Context, _flag: click.Parameter, given: tuple[str, ...]
) -> object:
    attributes: dict[str, dict[str, str]] = {}
    for text in given:
        attribute, _, pairs = text.partition(":")
        for group, _, column in (pair.partition("=") for pair in pairs.split(",")):
            if not (attribute and group and column):
                raise click.BadParameter(f"Write {text!r} like race:Black=p_black,White=p_white.")
            attributes.setdefault(attribute, {})[group] = column
    return attributes or None


probabilities_option = click.option(
    "--group-probabilities",
    multiple=True,
    metavar="NAME:GROUP=COL,...",
    callback=_by_attribute,
    help="Estimated groups, as in race:Black=p_black,White=p_white. Repeatable.",
)
