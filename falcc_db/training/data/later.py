"""Read a later table as the model will, so that the model can be measured on it."""

from dataclasses import replace

import numpy as np

from falcc_db import limits
from falcc_db.errors import DataError, OptionError
from falcc_db.profile import people_of
from falcc_db.schema.reading import EXPECTED, Fault
from falcc_db.training.data.estimated import with_drawn_groups
from falcc_db.training.data.intake import Remarks
from falcc_db.training.data.roles import roles_of
from falcc_db.training.data.sample import Sample
from falcc_db.training.data.table import Table
from falcc_db.training.options import Options
from falcc_exporters.arrays import Floats


def read_later(table: Table, training: Sample, options: Options, remarks: Remarks) -> Sample:
    """Give the rows of `table` that a model trained on `training` has a basis for."""
    estimated = options.group_probabilities or {}
    columns = tuple(
        c for c in training.features + training.groups.columns if c.name not in estimated
    )
    try:
        outcomes = _outcomes(table, training)
        for column in columns:
            if table.facts.kinds.get(column.name) == "date" != column.kind:
                raise DataError(f"{column.name!r} must hold {EXPECTED[column.kind]}, not dates.")
        rows = table.facts.read(table.frame, columns)
    except (DataError, OptionError) as error:
        raise DataError(f"The validation table {table.name} does not fit: {error}") from None
    read = training.features if options.blind else columns
    unfounded = {c.name: table.counted & (rows.faults[c.name] >= Fault.MISSING) for c in read}
    left_out = np.any(list(unfounded.values()), axis=0) & (options.on_unknown == "abstain")
    usable = np.flatnonzero(table.counted & ~left_out)
    culprits = ", ".join(name for name, mask in unfounded.items() if mask.any())
    loss = (
        f"{left_out.sum():,} of the {table.counted.sum():,} rows of {table.name} were "
        f"left out, since training gives no basis for their values in: {culprits}."
    )
    if np.sum(table.outcomes[usable] >= 0) < limits.MIN_ROWS:
        raise DataError(
            f"The validation table {table.name} has too few usable rows. Give at least "
            f"{limits.MIN_ROWS} with a label. {loss if left_out.any() else ''}".strip()
        )
    remarks.notes.append(f"The held-out rows are those of {table.name}, which were not trained on.")
    remarks.notes += table.notes
    if left_out.any():
        remarks.add(loss, of_share=left_out.sum() / table.counted.sum())
    roles = roles_of(options, list(table.frame))
    person_of = people_of(table.frame, roles, table.facts, table.outcomes)[1]
    drawn, rows = with_drawn_groups(table, rows, estimated, person_of, options.random_state)
    if not set(drawn) <= set(training.groups.columns):
        raise DataError(f"The probabilities of {table.name} do not add up as those of training do.")
    return replace(
        training,
        rows=rows,
        outcomes=outcomes,
        group_of=training.groups.assign(rows),
        weights=table.weights * table.headcounts,
        headcounts=table.headcounts,
        person_of=person_of,
    ).take(usable)


def _outcomes(table: Table, training: Sample) -> Floats:
    """The two tables may write the same label values differently, such as true and 1."""
    order = [training.label.index_of(value) for value in table.label.values]
    if order[0] == order[1]:
        raise DataError(f"Its label must have the values {training.label.values}.")
    return np.array([*order, np.nan])[table.outcomes]
