"""How a figure or a group is written, in a sentence and in a table."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from falcc_db.display import rounded_down

BLANK = "–"


class Table(NamedTuple):
    """One of an audit's tables, which the terminal, the page and the workbook all show."""

    name: str
    """This is the id of its section on the page, and the name of its sheet."""
    title: str
    columns: Mapping[str, Iterable[str]]
    about: str = ""
    """How to read it, for someone who has not read the docs."""

    @property
    def rows(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns)


def percent(share: float | None) -> str:
    return BLANK if pd.isna(share) else f"{share:.1%}"


def points(gap: float) -> str:
    return BLANK if pd.isna(gap) else f"{100 * gap:+z.1f}"


def ratio(value: float) -> str:
    return BLANK if pd.isna(value) else "∞" if value == np.inf else rounded_down(value)


def full_name(attribute: str, group: str) -> str:
    """Name a group with its columns, such as "sex F, race White"."""
    if pd.isna(group):
        return BLANK
    columns, values = attribute.split(", "), group.split(", ")
    if len(columns) != len(values):
        return f"{attribute} {group}"
    return ", ".join(map(" ".join, zip(columns, values, strict=True)))


def names_of(row: Any) -> tuple[str, str]:
    return full_name(row.attribute, row.group_name), full_name(row.attribute, row.reference_group)


def with_limits(show: Callable[[float], str], *columns: Iterable[float]) -> list[str]:
    return [
        show(value) + ("" if pd.isna(value + low) else f" ({show(low)} to {show(high)})")
        for value, low, high in zip(*columns, strict=True)
    ]


def mean_scores(scores: pd.DataFrame) -> pd.Series:
    return formatted(scores.mean_score, ",.4g" if scores.mean_score.abs().max() < 1000 else ",.0f")


def amount(value: float, width: float) -> str:
    """Write a difference with as many decimals as the width of its interval bears."""
    decimals = next((n for n in range(8) if width * 10**n >= 10), 8)
    return BLANK if pd.isna(value) else f"{value:+z,.{decimals}f}"


def formatted(values: pd.Series, form: str) -> pd.Series:
    return values.map(lambda value: BLANK if pd.isna(value) else format(value, form))
