"""A row's score as one SQL expression."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from falcc_db.compiler.dialect import add_up
from falcc_db.compiler.inputs import Inputs
from falcc_db.compiler.trees import ScorerWriter
from falcc_db.schema.columns import Column
from falcc_exporters.scorer import Scorer, Tree


def score_sql(scorer: Scorer, columns: Sequence[Column], inputs: Inputs) -> str:
    """The twin of `Scorer.score`. The trees that read one text column alone become a look-up."""
    writer, read = ScorerWriter(scorer, inputs.dialect), scorer.columns
    operands = {column.name: inputs.trusted(column) for column in columns if column.name in read}
    texts = {column.name: column for column in columns if column.kind == "text"}
    lookups: dict[str, list[Tree]] = defaultdict(list)
    others: list[Tree] = []
    for tree in scorer.trees:
        name, *more = Scorer((tree,)).columns or [""]
        (lookups[name] if name in texts and not more else others).append(tree)
    addends = [_lookup(texts[name], trees, inputs, writer) for name, trees in lookups.items()]
    if others:
        addends.append(writer.trees(others, operands))
    parts = [add_up(addends)] if addends else []
    if scorer.terms:
        parts.append(writer.terms(scorer.terms, operands))
    return add_up(parts or ["0"])


def _lookup(column: Column, trees: Sequence[Tree], inputs: Inputs, writer: ScorerWriter) -> str:
    missing = None if column.has_missing else column.other
    every_value = pd.DataFrame({column.name: [*column.categories, column.other, missing]})
    *points, for_other, for_missing = map(writer.leaf, Scorer(tuple(trees)).score(every_value))
    return inputs.lookup(column, points, for_other, for_missing)
