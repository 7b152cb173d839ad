"""With no model, the whole table stands in for the training rows when drift is measured."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from falcc_db import limits
from falcc_db.auditing.controls import Controls
from falcc_db.model.groups import Groups, combinations
from falcc_db.model.model import Member, Model
from falcc_db.model.regions import Regions
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.baseline import measure_baseline
from falcc_exporters.scorer import Scorer

MOST_GROUPS = 16


def whole_table_model(
    controls: Controls, attributes: Sequence[Column], label: Label, by: str
) -> Model | None:
    """Give a model that decides nothing, and has the bins of the controls and of the groups."""
    if (size := len(controls.frame)) < limits.MIN_ROWS:
        return None
    features = tuple(column for column in controls.columns if column.name != by)
    rows = controls.read([*features, *attributes])
    known = sum((rows.faults[c.name] for c in attributes), np.zeros(size)) == 0
    positions, keys = combinations(attributes, rows.values[known])
    sizes = np.bincount(positions)
    largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
    large = [keys[n] for n in largest if sizes[n] >= limits.MIN_GROUP or n == largest[0]]
    groups, weights = Groups(tuple(attributes), tuple(large)), np.ones(size)
    model = Model(
        label=label,
        features=features,
        groups=groups,
        regions=Regions((), ((),), (size,)),
        scorers=(Scorer((0.0,), ()),),
        pool=(Member(0, 0.0, "no decision"),),
        model_map=((0,),),
        blind=True,
        on_unknown="decide",
    )
    got, everyone = np.nan_to_num(controls.got), np.arange(size)
    sample = Sample(
        label, features, groups, rows, got, groups.assign(rows), weights, weights, everyone
    )
    judgments = replace(model.judge(rows), margins=got)
    return replace(model, baseline=measure_baseline(model, sample, judgments))
