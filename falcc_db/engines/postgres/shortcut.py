"""The decision for most rows, as one small expression that PostgreSQL can put in a query's plan.

It answers for a row whose values are all ordinary and spelled as in training, and whose score is
beyond every cut-off of its group, so that its region does not matter. Other rows get NULL.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from falcc_db.compiler.inputs import CodedInputs, all_of, source_inputs
from falcc_db.compiler.passes import DECISION_PASSES, SMALL_SCORER, count_splits, run_passes
from falcc_db.engines.postgres.dialect import DIALECT, SHORT_CASE
from falcc_db.engines.postgres.grids import Grid, lower_bounds, score_by_grids, tabulate
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, Value
from falcc_exporters.scorer import Scorer

MOST_BRANCHES = 200
"""The JIT compiles the expression for each long query, in a time that grows with its branches."""
MOST_CONSTANTS = 10_000
"""The planner reads the expression's cells and categories for each query, however few its rows."""

_ROW = source_inputs(DIALECT)


def shortcut_sql(model: Model) -> str | None:
    """This is None if the model has several scorers, or if the expression would not be small."""
    model = run_passes(model, DECISION_PASSES)
    if len(model.scorers) > 1 or count_splits(model) > SMALL_SCORER:
        return None
    (scorer,), groups, label = model.scorers, model.scoring_groups, model.label
    grids, trees = tabulate(scorer.trees, model.columns)
    if not _is_small(model, grids):
        return None
    columns = {column.name: column for column in model.columns}
    exact = CodedInputs(DIALECT, lambda name: _exact_code(columns[name]))
    score = DIALECT.as_double(f"({score_by_grids(scorer, model.columns, exact)})")
    ends = zip(model.cutoffs.min(axis=0).tolist(), model.cutoffs.max(axis=0).tolist(), strict=True)
    keys = groups.keys if groups.columns else [()]
    band = _by_key(groups.columns, dict(zip(keys, map(lower_bounds, ends), strict=False)))
    below, above = (DIALECT.typed(value, label.type, label.levels) for value in label.values)
    answer = f"CASE width_bucket({score}, {band}) WHEN 0 THEN {below} WHEN 2 THEN {above} END"
    tested = Scorer(tuple(trees)).columns
    checks = [_ROW.is_plain(c) for c in model.columns if c.kind == "text" and c.name in tested]
    return f"CASE WHEN {all_of([_is_ordinary(model, grids), *checks])}\nTHEN {answer} END"


def _is_small(model: Model, grids: Sequence[Grid]) -> bool:
    """A number has two bounds to check, and a text is tried against each of a few categories."""
    counts = [len(column.categories) for column in model.columns]
    branches = sum(n if 0 < n <= SHORT_CASE else 2 for n in counts) + len(model.scoring_groups.keys)
    constants = sum(counts) + sum(math.prod(grid.shape) for grid in grids)
    return branches <= MOST_BRANCHES and constants <= MOST_CONSTANTS


def _exact_code(column: Column) -> str:
    """The value as `CodedInputs` has it, but NULL for a text that is spelled in another way."""
    value, known = _ROW.raw(column), len(column.categories)
    if column.kind != "text":
        return value
    found = DIALECT.match(value, column.categories, range(known))
    return _unless_missing(column, found, str(known + 1))


def _is_ordinary(model: Model, grids: Sequence[Grid]) -> str:
    """Unknown text needs no check where it is a grid's side or names the group: it finds NULL."""
    sides = {side.column.name for grid in grids for side in grid.sides}
    scored = [c for c in model.scoring_groups.columns if c.name in model.scorers[0].columns]
    checks = []
    for column in [*model.features, *scored]:
        if column.kind != "text":
            in_range = _ROW.is_between(column, *column.bounds)
            checks.append(f"({in_range}) IS NOT FALSE" if column.has_missing else in_range)
        elif not (column.has_missing or column.sensitive or column.name in sides):
            checks.append(_ROW.is_plain(column) if column.marks else _ROW.is_given(column))
    return all_of(checks)


def _by_key(columns: Sequence[Column], results: Mapping[tuple[Value, ...], str]) -> str:
    if not columns:
        return results[()]
    column, *rest = columns
    by_value: dict[Value, dict[tuple[Value, ...], str]] = defaultdict(dict)
    for (value, *others), result in results.items():
        by_value[value][tuple(others)] = result
    nothing = f"NULL::{DIALECT.double_type}[]"
    branches = " ".join(
        f"WHEN {DIALECT.literal(value)} THEN {_by_key(rest, by_value[value])}"
        for value in column.categories
        if value in by_value
    )
    found = f"CASE {_ROW.category(column)} {branches} END" if branches else nothing
    return _unless_missing(
        column, found, _by_key(rest, by_value[None]) if by_value[None] else nothing
    )


def _unless_missing(column: Column, found: str, for_missing: str) -> str:
    if not column.has_missing:
        return found
    return f"CASE WHEN {_ROW.is_given(column)} THEN {found} ELSE {for_missing} END"
