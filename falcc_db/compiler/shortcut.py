"""The decision for most rows, as one small expression that an engine can put in a query's plan.

It answers for a row whose values are all ordinary and spelled as in training, and whose score is
beyond every cut-off of its group, so that its region does not matter. Other rows get NULL.
"""

import math

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.grids import GridDialect, tabulate
from falcc_db.compiler.inputs import CodedInputs, ExactInputs, all_of
from falcc_db.compiler.passes import DECISION_PASSES, is_small, run_passes
from falcc_db.compiler.placement import by_group
from falcc_db.compiler.reading import Reading
from falcc_db.compiler.values import in_place
from falcc_db.model.model import Model
from falcc_exporters.scorer import Scorer

MOST_BRANCHES = 200
"""A JIT compiles the expression for each long query, in a time that grows with its branches."""
MOST_CONSTANTS = 10_000
"""The planner reads the expression's cells and categories for each query, however few its rows."""


def shortcut_sql(model: Model, dialect: GridDialect) -> str | None:
    """This is None if the model has several scorers, or if the expression would not be small."""
    model, row = run_passes(model, DECISION_PASSES), ExactInputs(dialect)
    if len(model.scorers) > 1 or not is_small(model):
        return None
    grids, trees = tabulate(model.scorers[0].trees, model.columns)
    # A number has two bounds to check, and a text is tried against each of a few categories.
    counts = [len(column.categories) for column in model.columns]
    branches = sum(n if 0 < n <= dialect.short_case else 2 for n in counts)
    constants = sum(counts) + sum(math.prod(grid.shape) for grid in grids)
    if branches + len(model.scoring_groups.keys) > MOST_BRANCHES or constants > MOST_CONSTANTS:
        return None

    # Another spelling finds NULL where it is a grid's side or names the group, and needs no check.
    sides = {side.column.name for grid in grids for side in grid.sides}
    tested, reading = Scorer(tuple(trees)).columns, Reading(model, dialect, guarded=True)
    groups, checks = model.scoring_groups, []
    codes = {reading.group: by_group(groups, range(groups.neutral + 1), row, strict=True)}
    for column in model.columns:
        is_text, is_scored = column.kind == "text", column.name in model.scorers[0].columns
        code = CodedInputs.code(column, row) if is_text else row.raw(column)
        codes[reading.codes[column.name]] = code
        if not is_text and (is_scored or not column.sensitive):
            in_range = row.is_between(column, *column.bounds)
            checks.append(f"({in_range}) IS NOT FALSE" if column.has_missing else in_range)
        elif column.name in tested:
            checks.append(row.is_plain(column))
        elif not (column.has_missing or column.sensitive or column.name in sides):
            checks.append(row.is_plain(column) if column.marks else row.is_given(column))
    return f"CASE WHEN {all_of(checks)}\nTHEN {in_place(codes)(Decision(reading).shortcut)} END"
