"""A user's rows with their labels and weights, before anything is learned from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.schema.reading import Rows, read_rows
from falcc_db.training.data.columns import TableFacts
from falcc_db.training.data.roles import resolve_names
from falcc_exporters.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    label: Label
    outcomes: Indices
    """Each row's index into the label's values, or -1 where the label is missing."""
    weights: Floats
    """The user's own weight for each row."""
    headcounts: Floats
    """How many rows of the whole table each row stands for. It is 1 unless the table is sampled."""
    facts: TableFacts = field(default_factory=TableFacts)
    notes: tuple[str, ...] = ()
    later: Table | None = None
    """The rows to measure the model on, in place of a random part of these."""
    name: str = ""
    """What the user calls the table, if it has a name."""

    def names(self, excluded: Sequence[str | int]) -> list[str]:
        """The columns to learn from. A database has left the excluded ones out already."""
        names = list(self.frame.columns)
        dropped = [] if self.facts.rows else resolve_names(excluded, names)
        return [name for name in names if name not in dropped]

    @property
    def counted(self) -> Mask:
        """The rows that have a label and some weight."""
        return (self.outcomes >= 0) & (self.weights > 0)

    def read(self, columns: Sequence[Column]) -> Rows:
        """Read the rows as the model will. A database has turned its dates into numbers already."""
        as_given = [
            replace(column, kind="number")
            if self.facts.kinds.get(column.name) == "date"
            else column
            for column in columns
        ]
        return read_rows(self.frame, as_given)
