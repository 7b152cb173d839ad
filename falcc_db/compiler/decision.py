"""The whole online phase as one self-contained expression: the body of `falcc_predict`."""

from collections.abc import Sequence

import numpy as np

from falcc_db import limits
from falcc_db.compiler.inputs import Inputs, first_known
from falcc_db.compiler.passes import DECISION_PASSES, SCORE_PASSES, run_passes
from falcc_db.compiler.placement import by_group, point_sql, region_sql
from falcc_db.compiler.scores import score_sql
from falcc_db.model.model import Model
from falcc_exporters.dialect import Constant
from falcc_exporters.scorer import splits

SMALL_SCORER = 150
"""Splits. Beside a larger scorer the region costs little, and is not worth a second copy."""


def require_compilable(model: Model) -> None:
    limits.require_at_most(
        count_splits(model), limits.MAX_SPLITS, "tree splits", "Use fewer or shallower trees."
    )


def count_splits(model: Model) -> int:
    return sum(1 for scorer in model.scorers for tree in scorer.trees for _ in splits(tree))


class Decision:
    """Writes 1 for the label's second value, 0 for its first, and NULL for an abstention."""

    def __init__(self, model: Model) -> None:
        self.model = run_passes(model, SCORE_PASSES | DECISION_PASSES)
        self._strict = model.on_unknown == "abstain"

    def sql(self, inputs: Inputs) -> str:
        model = self.model
        read = inputs.trusted if self._strict else inputs.cleaned
        numbers = {column.name: read(column) for column in model.columns if column.kind != "text"}
        scores = [score_sql(scorer, model.columns, inputs, numbers) for scorer in model.scorers]
        region = region_sql(model.regions, point_sql(model, inputs, numbers), inputs.dialect)
        decision = self._by_map(scores, region, inputs)
        if len(scores) == 1 < len(model.regions) and count_splits(model) <= SMALL_SCORER:
            score = score_sql(model.scorers[0], model.columns, inputs, numbers, only_exact=True)
            decision = first_known([self._when_clear(score, inputs), decision])
        if not self._strict:
            return decision
        # An unknown sensitive value needs no check of its own: its group is NULL.
        return f"CASE WHEN {inputs.has_basis(model.features)} THEN {decision} END"

    def _by_group(self, results: Sequence[Constant], inputs: Inputs) -> str:
        return by_group(self.model.scoring_groups, results, inputs, strict=self._strict)

    def _by_map(self, scores: Sequence[str], region: str, inputs: Inputs) -> str:
        model, dialect = self.model, inputs.dialect
        members = [model.pool[member] for row in model.model_map for member in row]
        groups = len(model.model_map[0])

        def by_block(results: Sequence[Constant]) -> str:
            if len(model.regions) == 1:
                return self._by_group(results, inputs)
            block = f"({region} * {groups} + {self._by_group(range(groups), inputs)})"
            return dialect.pick(block, results)

        cutoffs = [member.cutoff for member in members]
        if len(scores) == 1:
            return f"CAST({scores[0]} > {by_block(cutoffs)} AS INTEGER)"
        score = dialect.choose(by_block([member.scorer for member in members]), scores)
        cutoff = by_block(cutoffs) if len(set(cutoffs)) > 1 else dialect.double(cutoffs[0])
        return f"CAST({score} > {cutoff} AS INTEGER)"

    def _when_clear(self, score: str, inputs: Inputs) -> str:
        """The decision if the score is beyond all its group's cut-offs, so that no region matters.

        A CASE would compute the score twice. Instead its distance above the highest cut-off is
        measured in widths of the band of cut-offs and rounded up: 0 is inside, where NULL results.
        """
        model, dialect = self.model, inputs.dialect
        cutoffs = model.cutoffs
        # The margin keeps a rounded quotient from reaching -1 for a score inside the band.
        width = max(np.ptp(cutoffs, axis=0).max(), 1e-9) * 1.000001
        above = f"{score} - {self._by_group(cutoffs.max(axis=0).tolist(), inputs)}"
        side = f"CAST(SIGN(CEIL(({above}) / {dialect.double(width)})) AS INTEGER)"
        return dialect.pick(f"({side} + 1)", [0, None, 1])
