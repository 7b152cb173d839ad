"""Made-up rows on which a small change to one of a model's numbers changes an answer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np
import pandas as pd

from falcc_db.engines.probes import probe_rows
from falcc_db.model.model import Model
from falcc_db.schema.columns import MICROSECONDS_PER_DAY, Column, Value
from falcc_exporters.arrays import Indices
from falcc_exporters.scorer import AtMost, Condition, Split, Tree, passes

MOST_SPLITS = 2_000
"""Of a larger model only the first trees are aimed at, which in boosting matter most."""
POOL_ROWS, RANDOM_ROWS, MOST_ROWS = 5_000, 400, 1_000
"""How many rows are drawn, how many are kept as they come, and the most of any other kind."""
GENERATIONS = 20
"""Random rows seldom have a very high or low score, so rows are bred this often to reach one."""
HALVINGS, BORDER_PAIRS = 40, 150
"""A border is found to a trillionth of the way between two rows, at this many places."""
Pins: TypeAlias = dict[str, Value]
"""The values that some of a row's columns must have."""
Path: TypeAlias = Sequence[tuple[Condition, bool]]
"""The conditions on the way to a node, each with its answer."""


def check_rows(model: Model) -> pd.DataFrame:
    """Rows at the splits, along each member's scores, at the borders, and with odd values.

    The kinds alternate, so that even the first few rows have some of each.
    """
    pool = probe_rows(model, POOL_ROWS)
    kinds = [
        boundary_rows(model, pool),
        scoring_rows(model, pool),
        border_rows(model, pool),
        pool[:RANDOM_ROWS],
    ]
    return pd.concat(kinds).sort_index(kind="stable", ignore_index=True)


def scoring_rows(model: Model, others: pd.DataFrame) -> pd.DataFrame:
    """For each member, the rows that score nearest to its cut-off, and to each knot of its map
    from scores to probabilities, on either side.

    The best rows so far swap some values with random ones, and those that do better are kept.
    """
    random, kept = np.random.default_rng(0), _extremes(model, others)
    for _ in range(GENERATIONS if len(kept) else 0):
        parents = kept.sample(len(others), replace=True, random_state=random, ignore_index=True)
        bred = {
            name: values.where(random.random(len(values)) < 0.7, others[name])
            for name, values in parents.items()
        }
        kept = _extremes(model, pd.concat([kept, pd.DataFrame(bred)], ignore_index=True))
    return kept[:MOST_ROWS]


def _extremes(model: Model, rows: pd.DataFrame) -> pd.DataFrame:
    """The lowest and highest scoring row between each two knots, those at the cut-offs first."""
    read = model.read(rows)
    judgments = model.judge(read)
    probabilities, margins = model.probabilities(judgments), pd.Series(judgments.margins)
    # Beyond the outer knots the map is flat, and the last piece ends where that begins.
    pieces = [np.searchsorted(model.levels, probabilities, side) for side in ("left", "right")]
    between = margins[~model.abstains(read)].groupby(
        [pd.Series(key) for key in (judgments.members, judgments.decisions, *pieces)]
    )
    ends = margins[np.union1d(between.idxmin(), between.idxmax())]
    return rows.iloc[ends.abs().sort_values(kind="stable").index].reset_index(drop=True)


def border_rows(model: Model, others: pd.DataFrame) -> pd.DataFrame:
    """Pairs of rows that are all but equal, and yet differ in their region or their decision."""

    def answers(rows: pd.DataFrame) -> Indices:
        judgments = model.judge(model.read(rows))
        return 2 * judgments.regions + judgments.decisions

    names = [column.name for column in model.features if column.kind == "number"]
    start = others[~model.abstains(model.read(others))]
    end = _far_from(model, start, names)
    ends = pd.DataFrame({"start": answers(start), "end": answers(end)}).query("start != end")
    # Each kind of border comes once before any comes twice.
    chosen = ends.groupby(["start", "end"]).cumcount().nsmallest(BORDER_PAIRS).index
    start, end = (rows.iloc[chosen].reset_index(drop=True) for rows in (start, end))
    first = answers(start)
    for _ in range(HALVINGS):
        middle = start.assign(**{name: (start[name] + end[name]) / 2 for name in names})
        is_same = answers(middle) == first
        start.loc[is_same, names] = middle.loc[is_same, names]
        end.loc[~is_same, names] = middle.loc[~is_same, names]
    return pd.concat([start, end]).sort_index(kind="stable", ignore_index=True)


def _far_from(model: Model, rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Give each row another's numbers in these columns.

    Random rows may all lie on one side of a cut-off, so a linear term carries every second across.
    """
    far = rows.assign(**{name: np.roll(rows[name], 1) for name in names})
    terms = (term for scorer in model.scorers for term in scorer.terms if term.column in names)
    if term := next((term for term in terms if term.weight), None):
        margins = model.judge(model.read(far)).margins
        far[term.column] -= np.arange(len(far)) % 2 * 2 * margins / term.weight
    # No number lies halfway to a missing one.
    far[names] = far[names].where(rows[names].notna() & far[names].notna(), rows[names])
    return far


def boundary_rows(model: Model, others: pd.DataFrame) -> pd.DataFrame:
    """Copy those of the other rows that get a decision, and move them onto the splits."""
    read, columns = model.read(others), {column.name: column for column in model.columns}
    scorers = np.array([member.scorer for member in model.pool])[model.judge(read).members]
    served = np.where(model.abstains(read), -1, scorers)
    count, positions, plans = len(model.scorers), [], []
    for number, scorer in enumerate(model.scorers):
        if len(usable := np.flatnonzero(served == number)):
            aims = (pins for tree in scorer.trees for pins in _aims(tree, columns, [], {}))
            packed = _packed(islice(aims, 2 * MOST_SPLITS // count))[: MOST_ROWS // count]
            positions += np.resize(usable, len(packed)).tolist()
            plans += packed
    rows = others.iloc[positions].reset_index(drop=True)
    for number, pins in enumerate(plans):
        for name, value in pins.items():
            rows.loc[number, name] = _cell(columns[name], value)
    return rows


def _aims(tree: Tree, columns: Mapping[str, Column], path: Path, pins: Pins) -> Iterator[Pins]:
    """For each side of each split that a row can reach, the values that just take it there."""
    if not isinstance(tree, Split):
        return
    column = columns[tree.condition.column]
    values = _nearest_first(column, tree.condition)
    values += [pins[column.name]] if column.name in pins else []
    for answer, branch in ((True, tree.yes), (False, tree.no)):
        further = [*path, (tree.condition, answer)]
        tests = [(test, wanted) for test, wanted in further if test.column == column.name]
        fitting = (v for v in values if all(passes(test, v) == wanted for test, wanted in tests))
        for value in islice(fitting, 1):
            yield (aim := pins | {column.name: value})
            yield from _aims(branch, columns, further, aim)


def _nearest_first(column: Column, condition: Condition) -> list[Value]:
    """The values to try at a split. The model has a basis for each of them."""
    missing: list[Value] = [None] * column.has_missing
    if column.kind == "text":
        return [*column.categories, column.other, *missing]
    marks = [condition.limit] if isinstance(condition, AtMost) else [*map(float, condition.values)]
    mark = marks[0] if marks else column.typical
    if column.categories:
        numbers = [*map(float, column.categories)]
    elif column.kind == "date":
        instant = np.floor(mark * MICROSECONDS_PER_DAY)
        numbers = [float(instant + step) / MICROSECONDS_PER_DAY for step in range(-1, 3)]
    else:
        numbers = [*marks, math.nextafter(mark, math.inf), column.typical]
    usable = (number for number in numbers if column.bounds[0] <= number <= column.bounds[1])
    return [*sorted(usable, key=lambda number: abs(number - mark)), *missing]


def _packed(aims: Iterator[Pins]) -> list[Pins]:
    """Aims that do not disagree on any column share a row."""
    rows: list[Pins] = []
    for pins in aims:
        for row in rows:
            if all(row.get(name, value) == value for name, value in pins.items()):
                row |= pins
                break
        else:
            rows.append(dict(pins))
    return rows


def _cell(column: Column, value: Value) -> object:
    if column.kind == "date" and value is not None:
        return np.datetime64(round(float(value) * MICROSECONDS_PER_DAY), "us")
    return value
