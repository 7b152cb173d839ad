"""How two versions do on known outcomes, and how those fare whom only one of them favours."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from falcc_db.auditing.people import People
from falcc_db.auditing.ranking import Ranking
from falcc_db.compiler.decision import Decision
from falcc_db.compiler.inputs import ROW, label_index_sql
from falcc_db.compiler.program import nest, written
from falcc_db.compiler.values import Read, Value, in_steps
from falcc_db.database.registry import Stored
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column

SETS = {"kept": (1, 1), "gained": (0, 1), "lost": (1, 0), "refused": (0, 0)}
"""Whether the old and the new version give each set of people the favourable decision."""


def swaps_of(counts: pd.DataFrame, goods: Sequence[int]) -> pd.DataFrame:
    """Count each set's people and outcomes. `goods` has each version's favourable index."""
    had_bad = counts.turned_out.isin([1 - goods[0]])
    kinds = {"people": True, "with_outcome": counts.turned_out.notna(), "unfavorable": had_bad}
    sums = pd.DataFrame({name: counts.people * applies for name, applies in kinds.items()})

    def given(n: int, is_good: int) -> pd.Series:
        return counts[f"decision_{n}"].isin([goods[n] if is_good else 1 - goods[n]])

    swaps = pd.DataFrame({n: sums[given(0, a) & given(1, b)].sum() for n, (a, b) in SETS.items()}).T
    swaps = swaps.astype("int64")
    return swaps.assign(unfavorable_rate=swaps.unfavorable / swaps.with_outcome)


def performance_of(versions: Sequence[Stored], people: People, swaps: pd.DataFrame) -> pd.DataFrame:
    """Errors are priced alike for both, by the new version's `cost_ratio` or else the old one's."""
    old, new = (each.record.options.get("cost_ratio") for each in versions)
    ratio, is_good = new or old or 1.0, np.array(list(SETS.values()), bool).T
    errors = np.where(is_good, swaps.unfavorable * ratio, swaps.with_outcome - swaps.unfavorable)
    return pd.DataFrame(
        {
            "version": [each.version for each in versions],
            "with_outcome": swaps.with_outcome.sum(),
            "auc": _aucs([each.record.model for each in versions], people),
            "cost": errors.sum(axis=1) / (swaps.with_outcome.sum() or np.nan),
            "cost_ratio": ratio,
        },
        index=["old", "new"],
    )


def _aucs(models: Sequence[Model], people: People) -> list[float]:
    """Rank the people whom both decide, in their database. Format 1 has no probability to rank."""
    whole = people.population.whole
    decisions = [Decision.of(model, whole.dialect, f"{n}_") for n, model in enumerate(models)]

    def ranked(decision: Decision, read: Read) -> str:
        both = " AND ".join(f"{read(each.decision)} IS NOT NULL" for each in decisions)
        return f"CASE WHEN {both} THEN {read(decision.probability)} END"

    aucs = []
    for model, decision in zip(models, decisions, strict=True):
        score = Value.of("ranked", "DOUBLE", partial(ranked, decision))
        rows = f"({nest(written(in_steps([score])), whole.table, whole.dialect, kept=f'{ROW}.*')})"
        found = {}
        if model.levels:
            source, scored = replace(people.source, narrowed=rows), replace(whole, table=rows)
            outcome = label_index_sql(model.label, str(whole.outcome), whole.dialect)
            found = Ranking(source, scored, Column(score.name, "number")).aucs((), outcome)
        aucs.append(found.get((), np.nan))
    return aucs
