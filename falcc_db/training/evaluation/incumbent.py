"""Read the incumbent that a search tries to beat: a column of decisions or scores, or a model."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from falcc_db.errors import DataError, OptionError
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column
from falcc_db.schema.reading import Rows, find_name
from falcc_db.training.data.intake import take_in
from falcc_db.training.data.sample import Sample
from falcc_db.training.data.table import Table
from falcc_db.training.operating_point import select_share
from falcc_db.training.options import Options
from falcc_db.training.pools.own import OwnPool
from falcc_db.training.pools.score_column import rises_with
from falcc_exporters.arrays import Floats

SCORES = "falcc_incumbent"
"""The incumbent's scores travel with the rows under this name, which no model reads."""


@dataclass(frozen=True)
class Incumbent:
    name: str
    decides: bool
    """If it has decisions of its own, they are the label's second value above zero."""
    withheld: tuple[str, ...]
    """It needs these columns and the version does not, so no alternative may read them."""

    def decisions(self, sample: Sample, share: float) -> Floats:
        """A score that has no decisions gives the label's second value to `share` of the people."""
        scores = sample.values[SCORES].to_numpy()
        return (scores > 0) * 1.0 if self.decides else select_share(scores, sample.weights, share)


def names_column(incumbent: Any) -> bool:
    return isinstance(incumbent, str) and not Path(incumbent).is_file()


def take_in_beside(
    given: Any, table: Table, options: Options, model: Model
) -> tuple[Sample, Incumbent]:
    """Read the rows on which the incumbent has an answer, with its scores among their values."""
    # The incumbent is measured as it is, whatever the version must keep to.
    free = options.model_copy(update={"pool": [given], "blind": False, "monotone": None})
    if names_column(given):
        needed = {find_name(given, table.frame)}
        sample, _ = take_in(table, free.model_copy(update={"include": [*free.include, given]}), ())
        column = next(each for each in sample.features if each.name in needed)
        name, decides, scores = _read_column(column, sample, options)
    else:
        own = OwnPool.of(free, table)
        needed = own.required_columns(table.frame)
        sample, _ = take_in(table, free, needed)
        _, scores = own.score(0, sample, free.model_copy(update={"special_codes": None}))
        name, decides = own.names[0], True
    unread = needed.difference(column.name for column in model.features)
    withheld = tuple(column.name for column in sample.features if column.name in unread)
    rows = Rows(sample.values.assign(**{SCORES: scores}), sample.rows.faults)
    sample = replace(sample, rows=rows).take(np.flatnonzero(~np.isnan(scores)))
    return sample, Incumbent(name, decides, withheld)


def _read_column(column: Column, sample: Sample, options: Options) -> tuple[str, bool, Floats]:
    """The outcomes say which way a column points, since its values need not be the label's."""
    values, is_text = sample.values[column.name], column.kind == "text"
    known = (values.notna() & ~values.isin(column.codes)).to_numpy() & (
        sample.rows.faults[column.name] == 0
    )
    numbers = values.cat.codes.to_numpy(float) if is_text else values.to_numpy()
    distinct = np.unique(numbers[known])
    if len(distinct) < 2:
        raise DataError(f"The incumbent {column.name!r} is the same for everyone. Name another.")
    if is_text and len(distinct) > 2:
        raise OptionError(
            f"The incumbent {column.name!r} holds {len(distinct)} different texts. Give a column "
            "with two decisions, or one of scores."
        )
    # Those who lack an outcome were most likely declined.
    outcomes = sample.outcomes_or(1 - sample.label.index_of(options.favorable))
    sign = 1 if rises_with(numbers[known], outcomes[known], sample.weights[known]) else -1
    scores = np.where(known, sign * (numbers - distinct[:2].mean()), np.nan)
    return column.name, len(distinct) == 2, scores
