"""Compare like with like for every attribute, and gather the results as frames."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from falcc_db.auditing.controls import KEY, Controls
from falcc_db.auditing.disclosure import GROUP
from falcc_db.auditing.treatment.additive import Design
from falcc_db.auditing.treatment.cohort import Cohort
from falcc_db.auditing.treatment.drivers import drivers
from falcc_db.auditing.treatment.likeness import Comparison, Likeness
from falcc_db.auditing.treatment.review import matched_pairs
from falcc_db.compiler.dialect import Dialect
from falcc_db.impact import SMALL_SHARE, pairs_among
from falcc_db.limits import MIN_PEOPLE
from falcc_db.schema.columns import Column
from falcc_db.statistics.rates import attribute_splits, split_name
from falcc_db.training.parallel import in_parallel
from falcc_exporters.arrays import Floats

LIMITS = ["adjusted_low", "adjusted_high"]
DRIVERS = [*GROUP, "column", "gap", "reveals"]
POCKETS = [*GROUP, "reference_group", "condition", "expected_rate", "log_risk"]
MOST_GROUPS = 20
CROSSED_ROWS = 20_000
"""The many groups of a crossing are compared on about this many of the sampled people."""
FAR_LARGER = 2
"""A group of this many times the size of the reference gives clearly surer comparisons."""


class Study:
    """`got` is what each of the sampled people got: 1 or 0 for a decision, or else a score.

    `compared` has a row for each group that has a `reference_group`, with its `people`.
    """

    def __init__(
        self,
        controls: Controls,
        values: pd.DataFrame,
        attributes: Sequence[Column],
        got: Floats,
        compared: pd.DataFrame,
    ) -> None:
        self._controls, self._singles = controls, [column.name for column in attributes]
        self._likenesses: dict[str, tuple[Likeness, list[str]]] = {}
        self._comparisons: list[tuple[str, Comparison]] = []
        is_counted = ~np.isnan(got) & (controls.weights > 0)
        design = Design.of(values)
        for split in attribute_splits(attributes)[1:] if values.shape[1] else ():
            attribute = split_name(attributes, split)
            first, *others = (controls.frame[f"falcc_value_{n}"] for n in split)
            groups = first.str.cat(others, sep=", ") if others else first
            sizes = groups[is_counted].value_counts()
            rows = compared[compared.attribute == attribute].dropna(subset="reference_group")
            # A crossing can have hundreds of groups, each of which would need a model of its own.
            least = SMALL_SHARE * rows.people.sum() if others else 0
            rows = rows[(rows.people >= least) & (rows.group_name.map(sizes) >= MIN_PEOPLE)]
            rows = rows[rows.group_name != rows.reference_group].nlargest(MOST_GROUPS, "people")
            if len(rows) and sizes.get(reference := rows.reference_group.iloc[0], 0) >= MIN_PEOPLE:
                names = list(rows.group_name.sort_index())
                taken = is_counted & groups.isin([reference, *names]).to_numpy()
                if others:
                    draws = np.random.default_rng(0).random(len(taken)) * len(taken)
                    is_small = groups.isin(sizes.index[sizes < SMALL_SHARE * len(taken)])
                    taken &= (draws < CROSSED_ROWS) | is_small.to_numpy()
                cohort = Cohort(values, groups, got, controls.weights).take(taken)
                if cohort.spread > 0:
                    self._likenesses[attribute] = (
                        Likeness(cohort, design.take(taken), reference),
                        names,
                    )

    def test(self, risk: float, confidence: float, *, is_named: bool, with_pockets: bool) -> None:
        """Compare the groups with their references. Some verdict errs with the chance `risk`.

        A small reference would leave every gap unsure. So unless it was named, the groups are also
        compared with a far larger one, and their pockets are sought beside that.
        """
        jobs: list[tuple[str, Callable[[], Comparison]]] = []
        for attribute, (likeness, groups) in self._likenesses.items():
            share = risk / len(self._likenesses) / pairs_among(len(groups) + 1, is_named=is_named)
            sizes, reference = likeness.people.groups.value_counts(), likeness.reference
            is_single, largest = attribute in self._singles, sizes.idxmax()
            is_added = is_single and not is_named and sizes.max() >= FAR_LARGER * sizes[reference]
            for group in groups:
                others = [reference, largest] if is_added and group != largest else [reference]
                for other in others:
                    is_searched = with_pockets and is_single and other == others[-1]
                    job = partial(likeness.compare, group, other, share, confidence, is_searched)
                    jobs.append((attribute, job))
        # In Python 3.11 all objects share the lock of a cached property, so threads would queue.
        likenesses = [likeness for likeness, _ in self._likenesses.values()]
        for likeness, due in zip(likenesses, in_parallel(Likeness.expect, likenesses), strict=True):
            likeness.due = due
        self._comparisons = in_parallel(lambda job: (job[0], job[1]()), jobs)

    @property
    def gaps(self) -> pd.DataFrame:
        """The like-for-like gaps that `test` found."""
        figures = ["adjusted_gap", *LIMITS, "overlap"]
        rows = [
            (attribute, c.group, c.other, c.gap, c.low, c.high, c.pair.overlap, c.verdict)
            for attribute, c in self._comparisons
        ]
        frame = pd.DataFrame(rows, columns=[*GROUP, "reference_group", *figures, "treatment"])
        return frame.astype(dict.fromkeys(figures, float))

    def drivers(self, explained: Mapping[tuple[str, str], float]) -> pd.DataFrame:
        """`explained` is how much of each group's gap the controls explain, or NaN if unknown."""

        def of_attribute(attribute: str) -> list[tuple[str, str, str, float, float]]:
            likeness, groups = self._likenesses[attribute]
            totals = {group: explained[attribute, group] for group in groups}
            found = drivers(likeness.people, likeness.added, likeness.reference, totals)
            return [(attribute, *each) for each in found]

        rows = list(chain.from_iterable(in_parallel(of_attribute, self._likenesses)))
        frame = pd.DataFrame(rows, columns=DRIVERS).astype({"gap": float, "reveals": float})
        order = np.lexsort([-frame.gap.abs(), frame.groupby(GROUP, sort=False).ngroup()])
        return frame.iloc[order].reset_index(drop=True)

    def pockets(self, dialect: Dialect) -> pd.DataFrame:
        """The pockets that `test` found, starting with the surest."""
        controls, rows = self._controls, []
        columns = {column.name: column for column in controls.columns}
        for attribute, comparison in self._comparisons:
            pair, names = comparison.pair, (attribute, comparison.group, comparison.other)
            for conditions, inside, log_risk in comparison.pockets:
                condition = " AND ".join(
                    each.sql(controls.values, controls.frame, columns[each.column], dialect)
                    for each in conditions
                )
                rate = np.average(pair.got, weights=pair.weights * pair.in_group * inside)
                expected = np.clip(rate - pair.gap(inside).estimate, 0, 1)
                rows.append((*names, condition, expected, log_risk))
        return pd.DataFrame(rows, columns=POCKETS).sort_values("log_risk", ignore_index=True)

    def review(self, key: str, decision: str) -> pd.DataFrame:
        """Two rows for each pair: a declined person, and an approved one of the reference."""
        frame, found = self._controls.frame, []
        for attribute in filter(self._likenesses.__contains__, self._singles):
            likeness, groups = self._likenesses[attribute]
            at = [n for group in groups for pair in matched_pairs(likeness, group) for n in pair]
            people = likeness.people.groups.iloc[at]
            ours = {"falcc_group": people, "falcc_expected_rate": likeness.due[at].round(3)}
            found.append(pd.DataFrame({"falcc_attribute": attribute, **ours}))
        pairs = pd.concat(found) if found else pd.DataFrame()
        rows = frame.loc[pairs.index, [KEY, "falcc_given", *self._controls.values]]
        rows = rows.rename(columns={KEY: key, "falcc_given": decision}).reset_index(drop=True)
        numbers = pd.Series(np.arange(len(rows)) // 2 + 1, name="falcc_pair")
        return pd.concat([numbers, pairs.reset_index(drop=True), rows], axis="columns")
