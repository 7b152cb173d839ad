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
"""In splits. Beside a larger scorer the region costs little, and is not worth a second copy."""


def require_compilable(model: Model) -> None:
    limits.require_at_most(
        count_splits(model), limits.MAX_SPLITS, "tree splits", "Use fewer or shallower trees."
    )


def count_splits(model: Model) -> int:
    return sum(1 for scorer in model.scorers for tree in scorer.trees for _ in splits(tree))


def _on_scorers(change: Callable[[Scorer], Scorer]) -> Pass:
    return lambda model: replace(model, scorers=tuple(map(change, model.scorers)))


def merge_alike_members(model: Model) -> Model:
    """Members that cut one scorer at one cut-off decide alike, whatever their probabilities."""
    numbers: dict[tuple[int, float], int] = {}
    merged = [numbers.setdefault((m.scorer, m.cutoff), len(numbers)) for m in model.pool]
    return replace(
        model,
        pool=tuple(model.pool[merged.index(number)] for number in numbers.values()),
        model_map=tuple(tuple(merged[member] for member in row) for row in model.model_map),
    )


def fold_cutoffs(model: Model) -> Model:
    """A single tree with a single cut-off needs only the splits that change its answer."""
    scorers, pool = list(model.scorers), list(model.pool)
    for number, scorer in enumerate(model.scorers):
        users = [position for position, member in enumerate(pool) if member.scorer == number]
        if len(scorer.trees) == 1 and not scorer.terms and len(users) == 1:
            scorers[number] = simplify.fold_cutoff(scorer, pool[users[0]].cutoff)
            pool[users[0]] = replace(pool[users[0]], cutoff=0.5)
    return replace(model, scorers=tuple(scorers), pool=tuple(pool))


def drop_idle_regions(model: Model) -> Model:
    """If every region chose the same members, a decision needs no region."""
    if len(set(model.model_map)) > 1:
        return model
    everywhere = Regions((), ((),), (sum(model.regions.people),))
    return replace(model, regions=everywhere, model_map=model.model_map[:1])


SCORE_PASSES: dict[str, Pass] = {
    "merge alike trees": _on_scorers(simplify.merge_alike_trees),
    "merge by column": _on_scorers(simplify.merge_by_column),
    "drop dead branches": _on_scorers(simplify.drop_dead_branches),
}
"""These keep every score, region and member."""

DECISION_PASSES: dict[str, Pass] = {
    **SCORE_PASSES,
    "merge alike members": merge_alike_members,
    "fold cut-offs": fold_cutoffs,
    "drop idle regions": drop_idle_regions,
}
"""These keep only the decisions."""


def run_passes(model: Model, passes: Mapping[str, Pass]) -> Model:
    for change in passes.values():
        model = change(model)
    return model
