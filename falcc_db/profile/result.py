"""A profile says what each column of a table is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import pandas as pd

from falcc_db import display
from falcc_db.errors import FalccError
from falcc_db.profile.codes import band_middle, codes_in, is_band
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import Rows
from falcc_exporters.arrays import Indices

Role: TypeAlias = Literal[
    "feature",
    "sensitive",
    "person",
    "identifier",
    "date",
    "protected",
    "copy",
    "leak",
    "empty",
    "unusable",
    "control",
    "no control",
]


@dataclass(frozen=True)
class Entry:
    name: str
    role: Role
    column: Column | None = None
    """How the column is read. Only features, sensitive and protected ones, copies and leaks are."""
    reason: str | None = None
    """Why it is left out. A feature has one if only a fitted model's need keeps it in."""
    copies: str | None = None
    """The sensitive or protected column that it all but copies."""
    not_blind: bool = False
    """Whether a blind model may not read it."""


@dataclass(frozen=True)
class Profile:
    entries: Mapping[str, Entry]
    """By name, in the table's order. Excluded columns are not among them."""
    frame: pd.DataFrame
    rows: Rows
    """The values of each entry that has a column, as a model reads them."""
    person_of: Indices
    """Each row has a number, which the rows that may well be one person's share."""
    person: str | None
    """The column that surely tells people apart, so that it can do so in other tables too."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    problems: tuple[FalccError, ...]
    """What stands in the way of using the columns. Leaks stand only in the way of training."""

    def columns(self, *roles: Role) -> tuple[Column, ...]:
        return tuple(e.column for e in self.entries.values() if e.column and e.role in roles)

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that is no feature, though the user did not say so."""
        entries = self.entries.values()
        return {e.name: e.reason for e in entries if e.reason and e.role != "feature"}

    def values(self, name: str) -> pd.Series:
        """Give a column ready to model, as numbers or as categories with their spellings merged.

        Codes, wild numbers and missing marks are NaN. A column of bands is one of numbers.
        """
        column, values = self.entries[name].column, self.rows.values[name]
        assert column is not None
        if column.kind != "text":
            return values.mask((self.rows.faults[name] > 0) | values.isin(column.codes))
        texts = self.frame[name].astype(object).map(str, na_action="ignore")
        middles = {text: band_middle(text) for text in texts.dropna().unique()}
        if column.sensitive or None in middles.values() or not any(map(is_band, middles)):
            return values.mask(texts.isna())
        numbers = texts.map(middles).astype(float)
        return numbers.mask(numbers.isin(codes_in(numbers.to_numpy())))

    def require_usable(self) -> None:
        """Raise one error that holds all the problems."""
        if self.problems:
            raise type(self.problems[0])("\n".join(map(str, self.problems)))

    def __str__(self) -> str:
        rows = (
            (e.name, e.role, e.column.kind if e.column else "", e.reason or _remark(e.column))
            for e in self.entries.values()
        )
        sentences = [
            *self.notes,
            *(f"Warning: {warning}" for warning in self.warnings),
            *(f"Problem: {problem}" for problem in self.problems),
        ]
        table = display.table(("column", "role", "kind", "remark"), rows)
        return "\n".join([table, "", *map(display.printable, sentences)]).rstrip()


def _remark(column: Column | None) -> str:
    if column is None:
        return ""
    # A value of under ten people is no category, unless it makes a group.
    categories = "bands" if column.edges else "values" if column.sensitive else "common values"
    remarks = {
        f"{len(column.categories):,} {categories}": column.categories,
        f"codes {', '.join(map(column.written, column.codes))}": column.codes,
        "may be missing": column.has_missing,
    }
    return "; ".join(remark for remark, holds in remarks.items() if holds)
