"""A table holds a user's rows, labels and weights, before anything is learned from them."""

from __future__ import annotations

from dataclasses import dataclass, field

import pandas as pd

from falcc_db.profile import TableFacts
from falcc_db.schema.label import Label
from falcc_exporters.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    label: Label
    outcomes: Indices
    """This is each row's index into the label's values, or -1 where the label is missing."""
    weights: Floats
    """This is the user's own weight for each row."""
    headcounts: Floats
    """Each row stands for this many rows of the whole table, which is 1 unless that is sampled."""
    facts: TableFacts = field(default_factory=TableFacts)
    notes: tuple[str, ...] = ()
    later: Table | None = None
    """The model is measured on these rows, if there are any, and not on a random part."""
    name: str = ""
    """This is what the user calls the table, if it has a name."""

    @property
    def counted(self) -> Mask:
        """Give the rows that have some weight, with or without a label."""
        return self.weights > 0
