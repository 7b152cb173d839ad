"""A row's score, and the probability that follows from it, each as one SQL expression."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from falcc_db.compiler.inputs import Inputs, all_of
from falcc_db.model.model import Model
from falcc_db.model.probability import slopes_of
from falcc_db.schema.columns import Column
from falcc_exporters.dialect import Dialect, add_up
from falcc_exporters.expression import Operand, ScorerWriter
from falcc_exporters.scorer import Scorer, Tree


def score_sql(
    scorer: Scorer,
    columns: Sequence[Column],
    inputs: Inputs,
    operands: Mapping[str, Operand],
    *,
    only_exact: bool = False,
    summed: Sequence[str] = (),
) -> str:
    """`operands` covers every number column, and any text column that is already cleaned.

    Trees that read one text column alone become a look-up. Other trees that read text are written
    twice: a quick path for exact spellings, and a general one that cleans the text first. With
    `only_exact`, a row that needs cleaning scores NULL. `summed` is SQL for further trees.
    """
    by_name = {column.name: column for column in columns}
    writer = ScorerWriter(scorer, inputs.dialect)
    lookups: dict[str, list[Tree]] = defaultdict(list)
    ready: list[Tree] = []
    waiting: list[Tree] = []
    for tree in scorer.trees:
        read = Scorer((tree,)).columns
        if len(read) == 1 and by_name[min(read)].kind == "text":
            lookups[min(read)].append(tree)
        else:
            (ready if read <= operands.keys() else waiting).append(tree)
    # A look-up that gives NULL for any other spelling saves the trees from checking its column.
    checked = {
        name
        for name in (Scorer(tuple(waiting)).columns & lookups.keys() if only_exact else ())
        if by_name[name].categories and not by_name[name].has_missing
    }
    addends = [
        _lookup(by_name[name], trees, inputs, writer, only_exact=name in checked)
        for name, trees in lookups.items()
    ]
    addends += summed
    if ready:
        addends.append(writer.trees(ready, operands))
    if waiting:
        addends.append(_with_text(waiting, columns, inputs, operands, writer, only_exact, checked))
    parts = [add_up(addends)] if addends else []
    if scorer.terms:
        parts.append(writer.terms(scorer.terms, operands))
    return add_up(parts or ["0"])


def probability_sql(model: Model, score: str, member: str, dialect: Dialect) -> str:
    """The twin of `probabilities_of`. A binary search finds the piece of the member's map."""
    levels = model.levels
    knots = np.array([each.knots for each in model.pool], float)
    slopes = np.array([slopes_of(each.knots, levels) for each in model.pool])

    def search(first: int, last: int) -> str:
        if first < last:
            middle = (first + last) // 2
            end = dialect.pick(member, knots[:, middle + 1].tolist())
            below, above = search(first, middle), search(middle + 1, last)
            return f"CASE WHEN {score} <= {end} THEN {below} ELSE {above} END"
        start, slope = (dialect.pick(member, each[:, first].tolist()) for each in (knots, slopes))
        low, high = float(levels[first]), float(levels[first + 1])
        rise = dialect.product(f"({score} - {start})", slope)
        return dialect.clip(f"{dialect.double(low)} + {rise}", low, high)

    return search(0, len(levels) - 2)


def _lookup(
    column: Column, trees: Sequence[Tree], inputs: Inputs, writer: ScorerWriter, *, only_exact: bool
) -> str:
    missing = None if column.has_missing else column.other
    every_value = pd.DataFrame({column.name: [*column.categories, column.other, missing]})
    *points, for_other, for_missing = map(writer.leaf, Scorer(tuple(trees)).score(every_value))
    if only_exact:
        return inputs.dialect.match(inputs.raw(column), column.categories, points)
    return inputs.lookup(column, points, for_other, for_missing)


def _with_text(
    trees: Sequence[Tree],
    columns: Sequence[Column],
    inputs: Inputs,
    operands: Mapping[str, Operand],
    writer: ScorerWriter,
    only_exact: bool,
    checked: Collection[str],
) -> str:
    names = Scorer(tuple(trees)).columns
    read = [column for column in columns if column.name in names]
    text = [column for column in read if column.name not in operands]
    exact = {**operands, **{column.name: inputs.trusted(column) for column in text}}
    cleaned = {**operands, **{column.name: inputs.cleaned(column) for column in text}}

    def on_cleaned(bound: Sequence[str]) -> str:
        pairs = zip(read, bound, strict=True)
        return writer.trees(trees, {c.name: Operand(sql, c.has_missing) for c, sql in pairs})

    general = "NULL"
    if not only_exact:
        general = inputs.dialect.let([cleaned[column.name].sql for column in read], on_cleaned)
    is_exact = all_of([inputs.is_plain(column) for column in text if column.name not in checked])
    return f"CASE WHEN {is_exact} THEN {writer.trees(trees, exact)} ELSE {general} END"
