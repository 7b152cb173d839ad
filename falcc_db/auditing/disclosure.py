"""The one rule for what is printed: which figures can be shown, each of them exactly.

Figures are offered in the order of their worth, and one is hidden only if, with those before it,
it would give away something about fewer than ten people.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from falcc_db.auditing.attributes import by_group
from falcc_db.auditing.sums import TINY, Sums
from falcc_db.compiler.population import UNKNOWN
from falcc_db.limits import MIN_PEOPLE
from falcc_db.schema.columns import Column
from falcc_db.statistics.rates import EVERYONE

GROUP = ["attribute", "group_name"]
PARTS = ["region", "segment", "turned_out"]
"""A figure is of a group, in the whole table or in the part that it has a value of these for."""
POCKET = "pocket_"
"""Each pocket is a further part, whose name is this and its number."""


@dataclass(frozen=True)
class Disclosure:
    attributes: Sequence[Column]
    estimated: Mapping[str, Mapping[str, tuple[str, str]]] = field(default_factory=dict)
    """By the column of counts that holds the likeliest group, the group that each value means."""

    def in_order(self, figures: pd.DataFrame, is_first: pd.Series | bool = False) -> pd.DataFrame:
        """Each attribute's own groups come first, then everyone, the unknown and the crossing.

        Within each of these, `is_first` decides, and then the sizes of the part and the group.
        """
        singles = [column.name for column in self.attributes]
        singles += [name for groups in self.estimated.values() for name, _ in groups.values()]
        parts = [figures[name] for name in PARTS if name in figures]
        is_named = (figures.group_name != UNKNOWN) & (figures.people >= MIN_PEOPLE)
        peers = is_named.groupby([figures.attribute, *parts], dropna=False).transform("sum")
        is_single = figures.attribute.isin(singles)
        worth = {
            "is_compared": is_single & is_named & (peers > 1),
            "is_everyone": figures.attribute == EVERYONE,
            "is_single": is_single,
            "is_first": is_first,
            "part": figures.people.groupby(parts, dropna=False).transform("max") if parts else 0,
            "people": figures.people,
        }
        ordered = pd.DataFrame(worth).sort_values(list(worth), ascending=False, kind="stable")
        return figures.loc[ordered.index]

    def shown(self, counts: pd.DataFrame, figures: pd.DataFrame) -> pd.Series:
        """Which of the figures can be shown. They are sums of the counts, and come `in_order`.

        Each way to cut the table is settled in turn: outcomes, pockets, segments and then regions.
        A segment may be nearly the same people as a region, so each is judged beside all before it.
        """
        names = [*PARTS[:2], *counts.filter(regex=f"^{POCKET}").columns[::-1], *PARTS[2:]]
        figures = figures.reindex(columns=[*GROUP, *names])
        is_cut, is_shown = figures[names].notna(), pd.Series(False, figures.index)
        for cut in sorted(set(map(tuple, is_cut.to_numpy()))):
            is_offered = (is_cut == list(cut)).all(axis="columns")
            parts = list(is_cut.columns[is_cut[is_offered | is_shown].any()])
            is_shown[is_offered] = self._offer(
                counts, parts, figures[is_shown], figures[is_offered]
            )
        return is_shown

    def _offer(
        self, counts: pd.DataFrame, parts: list[str], known: pd.DataFrame, offered: pd.DataFrame
    ) -> list[bool]:
        cells = self._cells(counts, parts, offered)
        if (cells.people >= MIN_PEOPLE).all():
            return [True] * len(offered)
        holding: dict[object, set[int]] = defaultdict(set)
        for attribute, name, index in by_group(cells, self.attributes):
            holding[attribute, name].update(index)
        for key, groups in self.estimated.items():
            for value, index in cells.groupby(cells[key].fillna(UNKNOWN)).groups.items():
                holding[groups[value]].update(index)
        in_part = {
            name: {v: set(i) for v, i in cells.groupby(name).groups.items()} for name in parts
        }
        whole = set(cells.index[cells.in_whole])

        def cells_of(figure: Mapping[str, object]) -> set[int]:
            within = [in_part[p].get(figure[p], set()) for p in parts if pd.notna(figure[p])]
            within += [whole] if pd.isna(figure["segment"]) else []
            within.append(holding[figure["attribute"], figure["group_name"]])
            return set.intersection(*sorted(within, key=len))

        sums = Sums(cells.people.to_numpy(float), map(cells_of, known.to_dict("records")))
        return [sums.offer(cells_of(figure)) for figure in offered.to_dict("records")]

    def _cells(self, counts: pd.DataFrame, parts: list[str], offered: pd.DataFrame) -> pd.DataFrame:
        """The crossing of the attributes and the parts, with the `people` that each is worth."""
        keys = [*(f"value_{n}" for n in range(len(self.attributes))), *self.estimated]
        counts = counts if "segment" in parts else counts[counts.in_whole]
        by_cell = counts.groupby([*keys, *parts, "in_whole"], dropna=False)
        cells = by_cell[["weight_sum", "weight_squares"]].sum().reset_index()
        # With uneven weights, the sum of a large cell can be that of a few people in it.
        people = (cells.weight_sum**2 / cells.weight_squares).fillna(0).round(6)
        # People's further rows, in other segments, may all be those of the same few.
        further = people.mask(cells.in_whole, 0).groupby(
            [cells[k] for k in keys] or cells.in_whole, dropna=False
        )
        is_counted = cells.in_whole | (further.transform("max") >= MIN_PEOPLE)
        cells = cells.assign(people=people * is_counted + TINY)
        if "segment" in parts:
            turns = pd.Index(offered.segment.unique()).get_indexer(cells.segment)
            cells = cells.iloc[turns.argsort(kind="stable")]
        return cells.reset_index(drop=True)
