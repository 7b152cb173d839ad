"""The kinds of value that several options take, and how a flag writes them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from falcc_db.options.declaring import Option, Section


def listed(given: Any) -> list[Any] | None:
    """Options that take several values also take one alone."""
    if given is None:
        return None
    is_one = isinstance(given, str | Path) or hasattr(given, "fit") or hasattr(given, "predict")
    return list(given) if isinstance(given, Iterable) and not is_one else [given]


def by_column(parse: Callable[[str], Any]) -> Callable[[str], dict[str, Any]]:
    """Give a reader of COLUMN=VALUE."""

    def read(text: str) -> dict[str, Any]:
        name, _, value = text.rpartition("=")
        if not name:
            raise ValueError
        return {name: parse(value)}

    return read


def numbers(text: str) -> list[float]:
    return [float(each) for each in text.split(",")] if text else []


def _probabilities(text: str) -> dict[str, Any]:
    attribute, _, rest = text.partition(":")
    pairs = [pair.partition("=") for pair in rest.split(",")]
    if not attribute or not all(map(all, pairs)):
        raise ValueError
    return {attribute: {group: column for group, _, column in pairs}}


Columns = Annotated[list[str], BeforeValidator(listed)]
Edges = dict[str, Annotated[list[float], Field(min_length=1)]]
Probabilities = dict[str, dict[str, str]]

BANDS = Option(
    "Where a numeric sensitive column is cut. A value on an edge is in the upper band.",
    "COL=N,N",
    Section.COLUMNS,
    wanted="the edges for each column, which must be numbers, such as {'age': [40, 62]}",
    otherwise="a few bands are found from the rows",
    parse=by_column(numbers),
)
PROBABILITIES = Option(
    "Groups that are known only as probabilities, with the column of each one's probability.",
    "NAME:GROUP=COL,...",
    Section.COLUMNS,
    wanted="a different column for each group, such as {'race': {'Black': 'p_black'}}",
    parse=_probabilities,
)
Weight = Annotated[str | None, Option("The column of row weights.", "COL", Section.COLUMNS)]
Version = Annotated[
    int | None,
    Option("A stored version, deployed or not.", otherwise="the serving one, or else the newest"),
]
Favorable = Annotated[
    object,
    Option("The label value that is good for the person, if training was not told.", "VALUE"),
]
