"""Draw regions of similar people from a sample, for an audit that has no model to take them from.

The result is a model that places people and decides nothing. The rest of the audit then works in
the same way with a stored model and without one.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.auditing.coding import Coding
from falcc_db.auditing.counting import Source
from falcc_db.auditing.estimates import Estimate
from falcc_db.auditing.question import Question
from falcc_db.errors import DataError, OptionError
from falcc_db.model.groups import Groups, combinations
from falcc_db.model.model import Member, Model
from falcc_db.model.regions import Regions, coordinates
from falcc_db.profile import Roles, TableFacts, profile_of
from falcc_db.schema.columns import RESERVED_PREFIX, Column, ascii_lower
from falcc_db.schema.label import Label
from falcc_db.schema.reading import read_rows
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.baseline import measure_baseline
from falcc_db.training.regions import space
from falcc_db.training.regions.clustering import draw_regions
from falcc_db.training.regions.significance import axis_weights
from falcc_exporters.scorer import Scorer

SEED = 0
MOST_GROUPS = 16
"""Regions are drawn with the largest groups in mind, though every group is counted in them."""
LEAST_NAMED_WEIGHT = 0.5
"""A column that the user named in `similar` counts at least this much beside the main one."""
_DECIDED = "falcc_decided"


def placing_model(
    source: Source,
    question: Question,
    attributes: Sequence[Column],
    estimates: Sequence[Estimate],
    decision: str,
    coding: Coding,
) -> tuple[Model, list[str]]:
    """The model, and sentences on the columns that its regions were drawn on.

    `decision` is SQL for a row's decision, and `coding` says which of its results are good.
    """
    label, similar = coding.label, question.similar
    model = Model(
        label=label,
        features=(),
        groups=Groups(tuple(attributes), ()),
        regions=Regions((), ((),), (1,)),
        scorers=(Scorer((0.0,), ()),),
        pool=(Member(0, 0.0, "no decision"),),
        model_map=((0,),),
        blind=True,
        on_unknown="decide",
    )
    candidates = _candidates(source, similar, question.columns)
    # The likeliest group is too blunt to measure with, but it shows well enough where to look.
    likeliest = {f"{RESERVED_PREFIX}{each.key}": each for each in estimates}
    extras = {name: each.likeliest_sql for name, each in likeliest.items()}
    frame = source.sample([*candidates, *attributes], {**extras, _DECIDED: decision})
    frame[_DECIDED] = coding.classes(frame[_DECIDED])
    for name, each in likeliest.items():
        numbers = tuple(map(str, range(len(each.groups))))
        attributes = [*attributes, Column(name, "text", True, categories=numbers, sensitive=True)]
    frame = frame.dropna(subset=_DECIDED).reset_index(drop=True)
    if len(frame) < limits.MIN_ROWS:
        return model, []
    sample, left_out = _sample_of(frame, label, candidates, attributes, is_named=bool(similar))
    axes = space.all_axes(sample)
    weights = axis_weights(coordinates(axes, sample.values), sample, SEED)
    axes = space.weighted(axes, np.maximum(weights, LEAST_NAMED_WEIGHT if similar else 0))
    regions = (
        draw_regions(axes, sample, "auto", SEED)
        if axes
        else replace(model.regions, people=(len(sample),))
    )
    used = tuple(c for c in sample.features if any(a.column == c.name for a in regions.axes))
    model = replace(
        model,
        features=used,
        groups=sample.groups,
        regions=regions,
        model_map=((0,),) * len(regions),
    )
    verdicts = replace(model.judge(sample.rows), margins=sample.outcomes)
    notes = [f"Regions were drawn on: {', '.join(c.name for c in used)}."] if used else []
    if left_out:
        notes.append(f"Not used for regions: {', '.join(left_out)}.")
    return replace(model, baseline=measure_baseline(model, sample, verdicts)), notes


def _candidates(
    source: Source, similar: Sequence[str] | None, taken: Collection[str]
) -> list[Column]:
    taken = {source.column(name).name for name in taken}
    for found in map(source.column, similar or ()):
        if found.name in taken:
            raise OptionError(f"{found.name!r} has another role here, so it cannot be in similar.")
        if found.kind is None:
            raise DataError(f"Regions cannot be drawn on {found.name!r}. Cast it to a number.")
    columns = [
        Column(found.name, found.kind)
        for found in (source.columns if similar is None else map(source.column, similar))
        if found.kind
        and found.name not in taken
        and not ascii_lower(found.name).startswith(RESERVED_PREFIX)
    ]
    limits.require_at_most(len(columns), limits.MAX_COLUMNS, "columns", "Name some in similar.")
    return list(dict.fromkeys(columns))


def _sample_of(
    frame: pd.DataFrame,
    label: Label,
    candidates: Sequence[Column],
    attributes: Sequence[Column],
    *,
    is_named: bool,
) -> tuple[Sample, list[str]]:
    """Read the columns by training's rules, and list those that they leave out, with the reason."""
    outcomes, ones = frame[_DECIDED].to_numpy(np.intp), np.ones(len(frame))
    facts = TableFacts(kinds={column.name: column.kind for column in candidates})
    people, names = np.arange(len(frame)), [column.name for column in candidates]
    roles = Roles(included=names if is_named else ())
    profile = profile_of(frame[names], roles, facts, outcomes=outcomes, label=label)
    warned = [n for n in names if any(each.startswith(f"{n} ") for each in profile.warnings)]
    telling = [] if is_named else [*warned, *(c.name for c in profile.columns("leak"))]
    features = [column for column in profile.columns("feature") if column.name not in telling]
    reasons = profile.left_out | dict.fromkeys(telling, "gives the decision away")
    # The database has turned dates into numbers already.
    read = [replace(c, kind="number") if c.kind == "date" else c for c in (*features, *attributes)]
    rows = read_rows(frame, read)
    known = ~np.any([ones == 0, *(rows.faults[column.name] for column in attributes)], axis=0)
    positions, keys = combinations(attributes, rows.values[known])
    sizes = np.bincount(positions)
    largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
    large = [keys[n] for n in largest if sizes[n] >= limits.MIN_GROUP or n == largest[0]]
    groups = Groups(tuple(attributes), tuple(large))
    sample = Sample(
        label, (), groups, rows, 1.0 * outcomes, groups.assign(rows), ones, ones, people
    )
    return replace(sample, features=tuple(features)), [f"{n} ({why})" for n, why in reasons.items()]
