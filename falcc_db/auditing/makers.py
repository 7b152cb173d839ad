"""Tell whether the audited decisions are stored models' own, and whose turn on their group.

Such decisions need no test of treatment, since the models can be asked. A column's name proves
nothing: a log holds several versions' entries, and a view of it may hold overrides.
"""

from collections.abc import Iterator

import numpy as np

from falcc_db.auditing.controls import Controls
from falcc_db.auditing.measurements import Turning
from falcc_db.compiler.population import VERSION
from falcc_db.model.model import Model
from falcc_exporters.arrays import Floats, Mask


def own_decisions(controls: Controls, model: Model, good: int) -> tuple[Floats, Turning] | None:
    """Give what each sampled person got, unless some decision is not the one that its maker gives.

    `model` is the audited one, and `good` the index of the decision that is counted.
    """
    frame, is_given = controls.frame, controls.question.decision is not None
    got, people = controls.got.copy(), 1 / frame.falcc_chance.to_numpy(float)
    readers: dict[str, Model] = {}
    counted, turns, uncounted = np.zeros((3, len(frame)), bool)
    for version, maker, is_its in _shares(controls, model):
        if maker is None or maker.label.values != model.label.values:
            return None
        has_inputs = np.zeros(len(frame), bool)
        if all(column.name in frame for column in maker.columns):
            inputs = frame[[column.name for column in maker.features]]
            may_lack = is_given and len(maker.features) > 0
            has_inputs = is_its & ~(may_lack & inputs.isna().all(axis="columns").to_numpy())
            rows = controls.read(maker.columns)
            decisions, is_decided = maker.judge(rows).decisions, ~maker.abstains(rows)
            own = np.where(is_decided, decisions == good, np.nan)[has_inputs]
            if is_given and not np.array_equal(own, got[has_inputs], equal_nan=True):
                return None
            got[has_inputs], is_decided = own, is_decided & has_inputs
            for key in maker.scoring_groups.keys:
                moved = maker.judge(maker.groups.moved(rows, key)).decisions
                turns |= is_decided & (moved != decisions)
            counted |= is_decided
        if not maker.blind:
            readers[version] = maker
            uncounted |= is_its & ~has_inputs & ~np.isnan(got)
    read = dict.fromkeys(column.name for each in readers.values() for column in each.groups.columns)
    versions = tuple(filter(None, readers))
    return got, Turning(people @ turns, people @ counted, people @ uncounted, tuple(read), versions)


def _shares(controls: Controls, model: Model) -> Iterator[tuple[str, Model | None, Mask]]:
    """Give each version with the rows that it made. A row that names none is the audited one's."""
    named = controls.frame.reindex(columns=[VERSION])[VERSION].astype("string").fillna("")
    for version in sorted(set(named), key=lambda text: (len(text), text)):
        yield (
            version,
            controls.makers.get(version) if version else model,
            named.eq(version).to_numpy(bool),
        )
