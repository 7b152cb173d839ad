"""The passes from a model to one that decides alike and costs less. Each is tested for that."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from falcc_db import limits
from falcc_db.model.model import Model
from falcc_db.model.regions import Regions
from falcc_exporters import simplify
from falcc_exporters.scorer import Scorer, splits

Pass = Callable[[Model], Model]
SMALL_SCORER = 150
"""In splits. A larger model is not worth grids, or a second copy of its score in a shortcut."""


def require_compilable(model: Model) -> None:
    limits.require_at_most(
        count_splits(model), limits.MAX_SPLITS, "tree splits", "Use fewer or shallower trees."
    )


def is_small(model: Model) -> bool:
    return count_splits(model) <= SMALL_SCORER


def count_splits(model: Model) -> int:
    return sum(1 for scorer in model.scorers for tree in scorer.trees for _ in splits(tree))


def _on_scorers(change: Callable[[Scorer], Scorer]) -> Pass:
    return lambda model: replace(model, scorers=tuple(map(change, model.scorers)))


def drop_idle_regions(model: Model) -> Model:
    """If every region cuts the same scorers at the same cut-offs, a decision needs no region."""
    choices = [(member.scorer, member.cutoff) for member in model.pool]
    if len({tuple(choices[member] for member in row) for row in model.model_map}) > 1:
        return model
    everywhere = Regions((), ((),), (sum(model.regions.people),))
    return replace(model, regions=everywhere, model_map=model.model_map[:1])


SCORE_PASSES: dict[str, Pass] = {
    "merge alike trees": _on_scorers(simplify.merge_alike_trees),
    "merge by column": _on_scorers(simplify.merge_by_column),
    "drop dead branches": _on_scorers(simplify.drop_dead_branches),
}
"""These keep every score, region and member."""

DECISION_PASSES: dict[str, Pass] = {**SCORE_PASSES, "drop idle regions": drop_idle_regions}
"""These keep only the decisions."""


def run_passes(model: Model, passes: Mapping[str, Pass]) -> Model:
    for change in passes.values():
        model = change(model)
    return model
