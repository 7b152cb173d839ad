"""What is known of a table before its values are looked at."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from falcc_db.schema.columns import Column, Kind
from falcc_db.schema.reading import Rows, read_rows
from falcc_exporters.arrays import Floats, Indices

NO_BASIS, NO_OUTCOME = -1, -2
"""These stand for the outcome of a row that does not count, and of one that counts without it."""


@dataclass(frozen=True)
class Roles:
    """The parts that the user gave to columns, which are spelled as in the table."""

    sensitive: Sequence[str] = ()
    included: Collection[str] = ()
    """These are features, whatever they look like."""
    excluded: Collection[str] = ()
    """These are no features, but may tell who is who, or what another column copies."""
    required: Collection[str] = ()
    """A fitted model reads these, so they are features and their texts stay as they are written."""
    person: str | None = None
    bands: Mapping[str, Sequence[float]] = field(default_factory=dict)
    codes: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """These add to the codes that are found. An empty list says that a column has none."""
    blind: bool = False
    """Whether age, marital status, citizenship and copies of sensitive columns are left out."""
    bounds: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    """These take the place of the bounds that the values would give."""


@dataclass(frozen=True)
class TableFacts:
    """A database knows these facts of a whole table, of which a profile may see only a sample."""

    long_digits: Collection[str] = ()
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """This is the kind of each column. Booleans and dates then arrive as numbers already."""
    quantities: Collection[str] = ()
    """These are the sensitive columns that hold too many different numbers to be categories."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """This says why a column's type cannot be read. Such a column arrives empty."""
    is_sorted: bool = False
    """Whether the rows were sorted by their values, so that their order says nothing."""

    def read(self, frame: pd.DataFrame, columns: Sequence[Column]) -> Rows:
        """Read the rows as a model will."""
        dates = {name for name, kind in self.kinds.items() if kind == "date"}
        as_given = [replace(c, kind="number") if c.name in dates else c for c in columns]
        return read_rows(frame, as_given)


@dataclass(frozen=True)
class RowFacts:
    """This is what is known of each row, apart from its values."""

    outcomes: Indices
    person_of: Indices
    headcounts: Floats
