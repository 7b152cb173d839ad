"""Turn a user's table into a Sample, and say what was left out."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.errors import DataError, OptionError
from falcc_db.model.groups import Groups, combinations
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.schema.reading import Fault, Rows, find_name, read_rows
from falcc_db.training.data.columns import TableFacts, Unusable, describe_column
from falcc_db.training.data.sample import Sample
from falcc_db.training.options import Options
from falcc_exporters.arrays import Floats, Indices, Mask

MIN_PER_OUTCOME = 5


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    label: Label
    outcomes: Indices
    """Each row's index into the label's values, or -1 for none."""
    weights: Floats
    """The user's own weight for each row."""
    headcounts: Floats
    """How many rows of the whole table each row stands for. It is 1 unless the table is sampled."""
    facts: TableFacts = field(default_factory=TableFacts)
    notes: tuple[str, ...] = ()

    def names(self, excluded: Sequence[str | int]) -> list[str]:
        """The columns to learn from. A database has left the excluded ones out already."""
        names = list(self.frame.columns)
        dropped = [] if self.facts.rows else resolve_names(excluded, names)
        return [name for name in names if name not in dropped]


@dataclass
class Remarks:
    """Sentences for the summary. Warnings head it, and notes end it."""

    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def resolve_names(wanted: Iterable[str | int], names: list[str]) -> list[str]:
    """Columns are given by name or, as is usual for arrays, by position."""
    found = []
    for column in wanted:
        is_position = isinstance(column, int) and str(column) not in names
        if is_position and 0 <= int(column) < len(names):
            found.append(names[int(column)])
        else:
            found.append(find_name(str(column), names))
    return list(dict.fromkeys(found))


def take_in(table: Table, options: Options, required: Collection[str]) -> tuple[Sample, Remarks]:
    """`required` names the columns that a fitted model of the user's reads."""
    notes = list(table.notes)
    features, sensitive = _describe_columns(table, options, required, notes)
    as_given = [
        replace(column, kind="number")
        if column.kind == table.facts.kinds.get(column.name) == "date"
        else column
        for column in features + sensitive
    ]
    rows = read_rows(table.frame, as_given)
    usable = _usable_rows(table, rows, notes)
    groups = _find_groups(sensitive, rows, usable, notes)
    everyone = Sample(
        table.label,
        features,
        groups,
        rows,
        table.outcomes.astype(float),
        groups.assign(rows),
        table.weights * table.headcounts,
        table.headcounts,
        np.arange(len(usable)),
    )
    return everyone.take(np.flatnonzero(usable)), Remarks(notes=notes)


def _describe_columns(
    table: Table, options: Options, required: Collection[str], notes: list[str]
) -> tuple[tuple[Column, ...], tuple[Column, ...]]:
    names = list(table.frame.columns)
    sensitive = resolve_names(options.sensitive, names)
    kept = table.names(options.exclude)
    needed = {*sensitive, *resolve_names(required, names)}
    for name in needed.difference(kept):
        raise OptionError(f"The column {name!r} is needed, so it cannot be excluded.")
    limits.require_at_most(len(kept), limits.MAX_COLUMNS, "columns", "Exclude some.")
    columns, left_out = {}, []
    for name in kept:
        try:
            columns[name], note = describe_column(
                table.frame[find_name(name, kept)],
                table.outcomes,
                table.facts,
                sensitive=name in sensitive,
                required=name in needed,
            )
            notes += filter(None, [note])
        except Unusable as reason:
            if name in needed:
                raise DataError(f"The column {name!r} is needed, but is {reason}.") from None
            left_out.append(f"{name} ({reason})")
    if left_out:
        notes.append(f"Left out: {', '.join(left_out)}.")
    features = tuple(column for column in columns.values() if not column.sensitive)
    if not features:
        raise DataError(
            " ".join(["No column is left to learn from. Add one that is not sensitive.", *notes])
        )
    return features, tuple(columns[name] for name in sensitive)


def _usable_rows(table: Table, rows: Rows, notes: list[str]) -> Mask:
    reasons = {"no label": table.outcomes < 0} | {
        f"an infinite {name}": faults == Fault.INFINITE for name, faults in rows.faults.items()
    }
    dropped = [f"{mask.sum():,} with {reason}" for reason, mask in reasons.items() if mask.any()]
    if dropped:
        notes.append(f"Rows left out: {', '.join(dropped)}.")
    usable = ~np.any(list(reasons.values()), axis=0) & (table.weights > 0)
    counts = np.bincount(table.outcomes[usable], minlength=2)
    if counts.sum() < limits.MIN_ROWS or counts.min() < MIN_PER_OUTCOME:
        found = " and ".join(
            f"{count:,} with {value!r}"
            for count, value in zip(counts, table.label.values, strict=True)
        )
        raise DataError(
            f"Too few rows to train on: {found}. Give at least {limits.MIN_ROWS} rows, "
            f"and {MIN_PER_OUTCOME} of each label value."
        )
    return usable


def _find_groups(
    sensitive: tuple[Column, ...], rows: Rows, usable: Mask, notes: list[str]
) -> Groups:
    known = usable & ~np.any([rows.faults[column.name] for column in sensitive], axis=0)
    positions, keys = combinations(sensitive, rows.values[known])
    sizes = np.bincount(positions)
    smallest = min(limits.MIN_GROUP, usable.sum() // 4)
    assessed = [key for key, size in zip(keys, sizes, strict=True) if size >= smallest]
    fix = "Use fewer sensitive columns, or combine their values into fewer, such as bands of age."
    if not assessed:
        raise DataError(f"No sensitive group has {smallest} people, so none can be assessed. {fix}")
    limits.require_at_most(len(assessed), limits.MAX_GROUPS, "sensitive groups", fix)
    limits.require_at_most(
        math.prod(len(column.categories) + 1 for column in sensitive),
        limits.MAX_COMBINATIONS,
        "possible combinations of sensitive values",
        fix,
    )
    if small := len(keys) - len(assessed):
        notes.append(
            f"Groups too small to assess, and decided by the neutral rule: {small:,}, "
            f"with {sizes[sizes < smallest].sum():,} people in all."
            + (f" {fix}" if sizes[sizes < smallest].sum() > 0.1 * sizes.sum() else "")
        )
    if len(assessed) == 1:
        notes.append("Only one group can be assessed, so there is no bias to measure or reduce.")
    in_order = sorted(assessed, key=lambda key: [(value is None, value) for value in key])
    return Groups(sensitive, tuple(in_order))
