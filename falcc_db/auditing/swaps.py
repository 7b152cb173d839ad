"""How two versions do on known outcomes, and how those fare whom only one of them favours."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from falcc_db.auditing.people import People
from falcc_db.auditing.ranking import Ranking
from falcc_db.compiler.decision import Decision
from falcc_db.compiler.inputs import ROW, label_index_sql
from falcc_db.compiler.program import nest, written
from falcc_db.compiler.values import Value, in_steps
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
    given = [(counts[f"decision_{n}"] == good).astype("Int8") for n, good in enumerate(goods)]
    swaps = sums.groupby(given).sum().reindex(SETS.values(), fill_value=0).set_axis(list(SETS))
    swaps = swaps.astype("int64")
    return swaps.assign(unfavorable_rate=swaps.unfavorable / swaps.with_outcome)


def performance_of(versions: Sequence[Stored], people: People, swaps: pd.DataFrame) -> pd.DataFrame:
    """Errors are priced alike for both, by the new version's `cost_ratio` or else the old one's."""
    old, new = (each.record.options.get("cost_ratio") for each in versions)
    ratio, is_good = new or old or 1.0, np.array(list(SETS.values()), bool).T
    errors = np.where(is_good, swaps.unfavorable * ratio, swaps.with_outcome - swaps.unfavorable)
    pairs = permutations(each.record.model for each in versions)
    return pd.DataFrame(
        {
            "version": [each.version for each in versions],
            "with_outcome": swaps.with_outcome.sum(),
            "auc": [_auc(own, other, people) for own, other in pairs],
            "cost": errors.sum(axis=1) / (swaps.with_outcome.sum() or np.nan),
            "cost_ratio": ratio,
        },
        index=["old", "new"],
    )


def _auc(model: Model, other: Model, people: People) -> float:
    """Rank the people whom both decide, in their database. Format 1 has no probability to rank."""
    if not model.levels:
        return np.nan
    whole, dialect = people.population.whole, people.population.dialect
    chance, others = Decision.of(model, dialect).probability, Decision.of(other, dialect, "other_")
    score = Value.of("ranked", "DOUBLE", lambda read: others.reading.if_decided(read(chance), read))
    rows = f"({nest(written(in_steps([score])), whole.table, dialect, kept=f'{ROW}.*')})"
    source, scored = replace(people.source, narrowed=rows), replace(whole, table=rows)
    outcome = label_index_sql(model.label, str(whole.outcome), dialect)
    return Ranking(source, scored, Column(score.name, "number")).aucs((), outcome).get((), np.nan)
