"""The reasons for unfavourable decisions, in NumPy. This defines what `falcc_explain` answers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from falcc_db.errors import OptionError
from falcc_db.model.baseline import ReasonBaseline
from falcc_db.model.descriptions import defining_columns
from falcc_db.model.directions import directions_of
from falcc_db.model.factors import Factor
from falcc_db.model.model import Model
from falcc_db.model.shortfalls import MOST_POINTS, Shortfalls
from falcc_db.schema.reading import People, Rows, index_of
from falcc_exporters.arrays import Indices, Mask

RANKS = 4
REASON_COLUMNS = tuple(
    f"falcc_{part}_{rank + 1}"
    for part in ("reason", "direction", "wording")
    for rank in range(RANKS)
)
MINOR = 20
"""A factor that costs this many times less than the costliest one is no main reason."""
MINOR_IF_INCIDENTAL = 2
"""The same for a factor that may be noise. One that did much to decline a person is not hidden."""
DECISIVE = 2 * MOST_POINTS
"""The points of a sensitive column that made the difference, which put it first."""
NO_BASELINE = "This model was not made by training, so it has no baseline to give reasons from."


def favorable_index(model: Model, favorable: object) -> int | None:
    """The favourable decision: the model's own, or else the one that the caller names."""
    if favorable is None:
        return model.favorable
    index = model.label.index_of(favorable)
    if model.favorable not in (None, index):
        raise OptionError(other_favorable(model))
    return index


def require_favorable(
    model: Model, favorable: object, how: str = "favorable=VALUE or --favorable VALUE"
) -> int:
    """Return what `favorable_index` finds, or raise an error that says `how` to name the value."""
    if (index := favorable_index(model, favorable)) is None:
        raise OptionError(ask_favorable(model, how))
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


def baseline_of(model: Model, favorable: int) -> ReasonBaseline:
    if model.baseline is None:
        raise OptionError(NO_BASELINE)
    (baseline,) = (each for each in model.baseline.for_reasons if each.decision == favorable)
    return baseline


def shortfalls_of(model: Model, baseline: ReasonBaseline) -> list[Shortfalls]:
    """The points of each of the model's scorers."""
    pairs = zip(model.scorers, baseline.scorers, strict=True)
    return [Shortfalls(scorer, averages, baseline.decision) for scorer, averages in pairs]


def factors_of(model: Model) -> list[Factor]:
    """Every reason that the model can give, in the order of its columns.

    A column that the user put in no group is a factor of its own, and goes by its name.
    """
    grouped = {name: factor for factor in model.factors for name in factor.columns}
    members: dict[Factor, list[str]] = {}
    for name in (column.name for column in model.columns):
        members.setdefault(grouped.get(name) or Factor(name, (name,), name), []).append(name)
    return [replace(factor, columns=tuple(names)) for factor, names in members.items()]


def members_of(model: Model) -> list[list[int]]:
    """For each factor, the positions of its columns among the model's."""
    positions = {column.name: number for number, column in enumerate(model.columns)}
    return [[positions[name] for name in factor.columns] for factor in factors_of(model)]


def minor_ratios(model: Model, baseline: ReasonBaseline) -> list[int]:
    codes = (factor.code for factor in factors_of(model))
    return [MINOR_IF_INCIDENTAL if code in baseline.incidental else MINOR for code in codes]


def defining_factors(model: Model) -> list[int]:
    """For each region, the factor that sets it apart. The list is empty if there is one region."""
    numbers = {name: n for n, factor in enumerate(factors_of(model)) for name in factor.columns}
    return [numbers[name] for name in defining_columns(model) if name is not None]


def column_points(
    model: Model, baseline: ReasonBaseline, values: pd.DataFrame, members: Indices
) -> Indices:
    """What each column cost each row, under the scorer of the pool member that decided the row."""
    positions = {column.name: number for number, column in enumerate(model.columns)}
    points = np.zeros((len(values), len(positions)), np.intp)
    scorer_of = np.array([member.scorer for member in model.pool])[members]
    for number, shortfalls in enumerate(shortfalls_of(model, baseline)):
        served = scorer_of == number
        for name, lost in shortfalls.of(values[served]).items():
            points[served, positions[name]] = lost
    return points


def factor_points(model: Model, by_column: Indices) -> tuple[Indices, Indices]:
    """By row and factor, the sum of its columns' points, and the position of the costliest one."""
    members = members_of(model)
    points, leaders = np.zeros((2, len(by_column), len(members)), np.intp)
    for number, columns in enumerate(members):
        points[:, number] = by_column[:, columns].sum(axis=1)
        if len(columns) > 1:
            points[:, number] = points[:, number].clip(-MOST_POINTS, MOST_POINTS)
        leaders[:, number] = np.array(columns)[by_column[:, columns].argmax(axis=1)]
    return points, leaders


def explain(model: Model, people: People, favorable: object = None) -> pd.DataFrame:
    good = require_favorable(model, favorable, "favorable=VALUE")
    rows, baseline, factors = model.read(people), baseline_of(model, good), factors_of(model)
    judgments, abstains = model.judge(rows), model.abstains(rows)
    declined = np.flatnonzero((judgments.decisions != good) & ~abstains)
    rows = rows.take(declined)
    by_column = column_points(model, baseline, rows.values, judgments.members[declined])
    points, leaders = factor_points(model, by_column)
    strengths = _strengths(model, baseline, rows, points, judgments.regions[declined])
    ranked = np.argsort(-strengths, axis=1, kind="stable")[:, :RANKS]
    directions, names = directions_of(model, baseline, rows)
    sides = np.take_along_axis(directions, np.take_along_axis(leaders, ranked, axis=1), axis=1)

    # Each pair of a factor and a direction is worded once. The last texts are those of no reason.
    is_given = np.take_along_axis(strengths, ranked, axis=1) > 0
    pairs = np.full((len(abstains), RANKS), np.nan)
    pairs[declined, : ranked.shape[1]] = np.where(is_given, ranked * len(names) + sides, np.nan)
    positions, distinct = pd.factorize(pairs.ravel())
    given = [(factors[int(n) // len(names)], names[int(n) % len(names)]) for n in distinct]
    texts = [*((f.code, side, f.worded(side)) for f, side in given), (None, None, None)]
    reasons = (
        pd.array(part, dtype="string").take(positions[rank::RANKS])
        for part in zip(*texts, strict=True)
        for rank in range(RANKS)
    )
    explained = {"falcc_prediction": model.predictions(judgments, abstains)}
    explained.update(zip(REASON_COLUMNS, reasons, strict=True))
    return pd.DataFrame(explained, index_of(people), copy=False)


def _strengths(
    model: Model, baseline: ReasonBaseline, rows: Rows, points: Indices, regions: Indices
) -> Indices:
    """By declined row and factor, what the reasons are ranked by. It is 0 for no main reason."""
    costliest = points.max(axis=1, keepdims=True, initial=1)
    strengths = np.where(points * np.array(minor_ratios(model, baseline)) >= costliest, points, 0)
    if not model.blind:
        decisive = np.zeros((len(points), len(model.columns)), bool)
        decisive[:, len(model.features) :] = _decisive(model, rows, baseline.decision)
        for number, columns in enumerate(members_of(model)):
            strengths[decisive[:, columns].any(axis=1), number] = DECISIVE
    unexplained = np.flatnonzero(~strengths.any(axis=1))
    if defining := defining_factors(model):
        strengths[unexplained, np.array(defining)[regions[unexplained]]] = 1
    elif model.features:
        # This is the factor that helped least. One with no points at all may not have been read.
        helped = np.where(points < 0, points + DECISIVE, 0)[unexplained]
        strengths[unexplained, helped[:, : ordinary_factors(model)].argmax(axis=1)] = 1
    return strengths


def ordinary_factors(model: Model) -> int:
    """How many factors are not sensitive. They come before those that are."""
    return sum(columns[0] < len(model.features) for columns in members_of(model))


def _decisive(model: Model, rows: Rows, good: int) -> Mask:
    """By row and sensitive column: would another value alone have turned the decision?

    Where only a change of several columns would, all the sensitive columns count.
    """
    groups = model.groups
    alone = np.zeros((len(rows), len(groups.columns)), bool)
    somehow = np.zeros(len(rows), bool)
    for key, shared in zip(groups.keys, groups.shared_values(rows), strict=True):
        turns = model.judge(groups.moved(rows, key)).decisions == good
        differs = ~np.column_stack(shared)
        alone |= differs & (turns & (differs.sum(axis=1) == 1))[:, None]
        somehow |= turns
    only_together = somehow & ~alone.any(axis=1)
    return np.asarray(alone | only_together[:, None])
