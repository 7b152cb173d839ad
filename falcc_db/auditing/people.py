"""Count each person once, where a table has several rows for the same person.

Their rows are not independent, so counting them all would raise false alarms. It would also let one
person pass for a group that is large enough to be shown.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db.auditing.counting import Source
from falcc_db.compiler.inputs import ROW
from falcc_db.schema.columns import Column
from falcc_db.training.data.names import names_identifier
from falcc_db.training.data.people import infer_people

MOST_MIXED = 0.01
"""One person is in one group. The id of a branch or a district may only mostly tell the group."""


def one_row_each(
    source: Source, attributes: Sequence[Column], taken: Collection[str], by: str | None
) -> tuple[Source, list[str]]:
    """Return the source with one row, drawn by lot, for each person in each segment, and a note.

    `taken` names the columns that have another role in the audit.
    """
    roles = {source.column(name).name for name in taken} | {column.name for column in attributes}
    candidates = [
        Column(found.name, "text")
        for found in source.columns
        if found.kind in ("text", "number")
        and found.name not in roles
        and (names_identifier(found.name) or "mail" in found.name.lower())
    ]
    if not candidates or not attributes:
        return source, []
    source.require(attributes)
    frame = source.sample([*candidates, *attributes])
    banded = pd.DataFrame({column.name: column.banded(frame[column.name]) for column in attributes})
    groups = banded.groupby(list(banded), dropna=False).ngroup().to_numpy()
    name, person_of = infer_people({c.name: frame[c.name] for c in candidates}, groups, groups)
    if name is None or np.mean(pd.Series(groups).groupby(person_of).nunique() > 1) > MOST_MIXED:
        return source, []
    engine, person = source.engine, source.text_sql(name)
    within = person if by is None else f"{person}, {source.segment_sql(by)}"
    numbered = f"(SELECT *, {engine.row_number} AS falcc__lot FROM {source.sql} AS {ROW})"
    order = f"PARTITION BY {within} ORDER BY {engine.seeded_fraction('falcc__lot', 1)}"
    ranked = f"(SELECT *, ROW_NUMBER() OVER ({order}) AS falcc__turn FROM {numbered} AS {ROW})"
    rows = f"(SELECT * FROM {ranked} AS {ROW} WHERE falcc__turn = 1 OR {person} IS NULL)"
    note = (
        f"Rows with the same {name} are one person, so one of them was drawn by lot"
        f"{'' if by is None else ' in each segment'}. To count every row, leave that column out."
    )
    return replace(source, narrowed=rows), [note]
