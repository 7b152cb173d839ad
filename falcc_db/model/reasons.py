"""The reasons for unfavourable decisions, in NumPy. This defines what `falcc_explain` answers."""

import numpy as np
import pandas as pd

from falcc_db.errors import OptionError
from falcc_db.model.descriptions import defining_columns
from falcc_db.model.model import Model, Verdicts
from falcc_db.model.shortfalls import MOST_POINTS, Shortfalls
from falcc_db.schema.reading import Rows
from falcc_exporters.arrays import Indices, Mask

REASON_COLUMNS = tuple(f"falcc_reason_{rank}" for rank in range(1, 5))
MINOR = 20
"""A column that costs this many times less than the costliest one is no main reason."""
DECISIVE = 2 * MOST_POINTS
"""The points of a sensitive column that made the difference, which put it first."""
NO_COLUMN = "(no single column)"
NO_BASELINE = "This model was not made by training, so it has no baseline to give reasons from."


def favorable_index(model: Model, favorable: object) -> int | None:
    """The favourable decision: the model's own, or else the one that the caller names."""
    if favorable is None:
        return model.favorable
    index = model.label.index_of(favorable)
    if model.favorable not in (None, index):
        raise OptionError(other_favorable(model))
    return index


def other_favorable(model: Model) -> str:
    stored = model.label.values[model.favorable or 0]
    return f"The model was trained with {stored!r} as the favourable value. Leave favorable out."


def ask_favorable(model: Model, how: str) -> str:
    first, second = model.label.values
    return (
        f"Which value of {model.label.name!r} is good for the person, {first!r} or {second!r}? "
        f"Say so with {how}, or train with the option favorable."
    )


def shortfalls_of(model: Model, favorable: int) -> list[Shortfalls]:
    """For each of the model's scorers."""
    if model.baseline is None:
        raise OptionError(NO_BASELINE)
    (benchmark,) = (each for each in model.baseline.benchmarks if each.decision == favorable)
    pairs = zip(model.scorers, benchmark.scorers, strict=True)
    return [Shortfalls(scorer, averages, favorable) for scorer, averages in pairs]


def last_resorts(model: Model) -> list[str]:
    """By region, the reason where neither a column nor the group counted against the person."""
    return [column or NO_COLUMN for column in defining_columns(model)]


def explain(model: Model, frame: pd.DataFrame, favorable: object = None) -> pd.DataFrame:
    good = favorable_index(model, favorable)
    if good is None:
        raise OptionError(ask_favorable(model, "favorable=VALUE"))
    rows = model.read(frame)
    verdicts, abstains = model.judge(rows), model.abstains(rows)
    points = _main_points(model, rows.values, verdicts, good)
    declined = np.flatnonzero(verdicts.decisions != good)
    if not model.blind:
        sensitive = (declined, slice(len(model.features), None))
        decisive = _decisive(model, rows.take(declined), good)
        points[sensitive] = np.where(decisive, DECISIVE, points[sensitive])

    names = np.array([column.name for column in model.columns], object)
    ranked = np.argsort(-points, axis=1, kind="stable")[:, : len(REASON_COLUMNS)]
    reasons = np.full((len(frame), len(REASON_COLUMNS)), None, object)
    reasons[:, : ranked.shape[1]] = names[ranked]
    reasons[:, : ranked.shape[1]][np.take_along_axis(points, ranked, axis=1) == 0] = None
    unexplained = ~points.any(axis=1)
    reasons[unexplained, 0] = np.array(last_resorts(model), object)[verdicts.regions[unexplained]]
    reasons[verdicts.decisions == good] = None

    explained = pd.DataFrame(reasons, columns=REASON_COLUMNS, dtype="string")
    explained.insert(0, "falcc_prediction", pd.array(model.label.classes).take(verdicts.decisions))
    explained[abstains] = None
    return explained.set_axis(frame.index)


def _main_points(model: Model, values: pd.DataFrame, verdicts: Verdicts, good: int) -> Indices:
    """By row and column, from the scorer that decided the row; 0 where that is no main reason."""
    positions = {column.name: number for number, column in enumerate(model.columns)}
    points = np.zeros((len(values), len(positions)), np.intp)
    scorer_of = np.array([member.scorer for member in model.pool])[verdicts.members]
    for number, shortfalls in enumerate(shortfalls_of(model, good)):
        served = scorer_of == number
        for name, lost in shortfalls.of(values[served]).items():
            points[served, positions[name]] = lost
    costliest = points.max(axis=1, keepdims=True, initial=0)
    return np.where(points * MINOR >= costliest, points, 0)


def _decisive(model: Model, rows: Rows, good: int) -> Mask:
    """By row and sensitive column: would another value alone have turned the decision?

    Where only a change of several columns would, all the sensitive columns count.
    """
    names = [column.name for column in model.groups.columns]
    alone = np.zeros((len(rows.values), len(names)), bool)
    somehow = np.zeros(len(rows.values), bool)
    faults = rows.faults | {name: np.zeros(len(somehow), np.int8) for name in names}
    own = [column.banded(rows.values[column.name]) for column in model.groups.columns]
    for key in model.groups.keys:
        moved = rows.values.copy()
        for name, value in zip(names, key, strict=True):
            moved.loc[:, name] = np.nan if value is None else value
        turns = model.judge(Rows(moved, faults)).decisions == good
        differs = np.column_stack(
            [
                values.notna() if value is None else values != value
                for values, value in zip(own, key, strict=True)
            ]
        )
        alone |= differs & (turns & (differs.sum(axis=1) == 1))[:, None]
        somehow |= turns
    only_together = somehow & ~alone.any(axis=1)
    return np.asarray(alone | only_together[:, None])
