"""Compare like with like for every attribute, and gather the results as frames."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from falcc_db.auditing.controls import KEY, Controls
from falcc_db.auditing.disclosure import GROUP
from falcc_db.auditing.treatment.additive import Design
from falcc_db.auditing.treatment.cohort import Cohort
from falcc_db.auditing.treatment.drivers import drivers
from falcc_db.compiler.outputs import PREDICTION
from falcc_db.impact import SMALL_SHARE, pairs_among
from falcc_db.limits import MIN_PEOPLE
from falcc_db.statistics.rates import attribute_splits, split_name
from falcc_exporters.arrays import Floats

# A model's own decisions need no test, so their audit does not wait for scikit-learn to load.
if TYPE_CHECKING:
    from falcc_db.auditing.treatment.likeness import LikeForLike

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
        self, controls: Controls, values: pd.DataFrame, got: Floats, compared: pd.DataFrame
    ) -> None:
        self._controls, attributes = controls, controls.attributes
        self._singles = [column.name for column in attributes]
        self._cohorts: dict[str, Cohort] = {}
        self._found: dict[tuple[str, str, str], LikeForLike] = {}
        """The key is the attribute, the group, and the group that it was compared with."""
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
                given = values[taken], design.take(taken), groups[taken], got[taken]
                cohort = Cohort(reference, names, *given, controls.weights[taken])
                if np.ptp(cohort.got) > 0:
                    self._cohorts[attribute] = cohort

    @cached_property
    def _due(self) -> dict[str, Floats]:
        from falcc_db.auditing.treatment.likeness import due_to
        from falcc_db.training.parallel import in_parallel

        return dict(zip(self._cohorts, in_parallel(due_to, self._cohorts.values()), strict=True))

    def test(self, *, with_pockets: bool) -> None:
        """Compare the groups with their references. Decisions and scores share the risk.

        A small reference would leave every gap unsure. So unless it was named, the groups are also
        compared with a far larger one, and their pockets are sought beside that.
        """
        from falcc_db.auditing.treatment.likeness import compare
        from falcc_db.training.parallel import in_parallel

        question, confidence, jobs = self._controls.question, self._controls.question.confidence, {}
        risk = (1 - confidence) / (2 if question.score else 1)
        is_named = len(question.references) >= len(self._singles)
        for attribute, people in self._cohorts.items():
            pairs = pairs_among(len(people.compared) + 1, is_named=is_named)
            sizes, reference = people.groups.value_counts(), people.reference
            is_single, largest = attribute in self._singles, sizes.idxmax()
            is_added = is_single and not is_named and sizes.max() >= FAR_LARGER * sizes[reference]
            for group in people.compared:
                others = [reference, largest] if is_added and group != largest else [reference]
                for other in others:
                    is_searched = with_pockets and is_single and other == others[-1]
                    asked = group, other, risk / len(self._cohorts) / pairs, confidence, is_searched
                    jobs[attribute, group, other] = people, self._due[attribute], *asked
        found = in_parallel(lambda job: compare(*job), jobs.values())
        self._found = dict(zip(jobs, found, strict=True))

    @property
    def gaps(self) -> pd.DataFrame:
        """The like-for-like gaps that `test` found."""
        figures = ["adjusted_gap", *LIMITS, "overlap"]
        rows = [
            (*names, gap, gap - reach, gap + reach, pair.overlap, verdict)
            for names, (pair, gap, reach, verdict, _) in self._found.items()
        ]
        frame = pd.DataFrame(rows, columns=[*GROUP, "reference_group", *figures, "treatment"])
        return frame.astype(dict.fromkeys(figures, float))

    def drivers(self, explained: Mapping[tuple[str, str], float]) -> pd.DataFrame:
        """`explained` is how much of each group's gap the controls explain, or NaN if unknown."""
        rows = [row for each in self._cohorts.items() for row in drivers(*each, explained)]
        frame = pd.DataFrame(rows, columns=DRIVERS).astype({"gap": float, "reveals": float})
        order = np.lexsort([-frame.gap.abs(), frame.groupby(GROUP, sort=False).ngroup()])
        return frame.iloc[order].reset_index(drop=True)

    def pockets(self) -> pd.DataFrame:
        """The pockets that `test` found, starting with the surest."""
        controls, dialect, rows = self._controls, self._controls.people.population.dialect, []
        columns = {column.name: column for column in controls.columns}
        for names, (pair, *_, pockets) in self._found.items():
            for conditions, inside, log_risk in pockets:
                condition = " AND ".join(
                    each.sql(controls.values, controls.frame, columns[each.column], dialect)
                    for each in conditions
                )
                rate = np.average(pair.got, weights=pair.weights * pair.in_group * inside)
                expected = np.clip(rate - pair.gap(inside).estimate, 0, 1)
                rows.append((*names, condition, expected, log_risk))
        return pd.DataFrame(rows, columns=POCKETS).sort_values("log_risk", ignore_index=True)

    def review(self, key: str) -> pd.DataFrame:
        """Two rows for each pair: a declined person, and an approved one of the reference."""
        frame, decision, found = self._controls.frame, self._controls.question.decision, []
        for attribute in filter(self._cohorts.__contains__, self._singles):
            people, due = self._cohorts[attribute], self._due[attribute]
            at = [n for g in people.compared for pair in people.matched_pairs(g, due) for n in pair]
            ours = {"falcc_group": people.groups.iloc[at], "falcc_expected_rate": due[at].round(3)}
            found.append(pd.DataFrame({"falcc_attribute": attribute, **ours}))
        pairs = pd.concat(found) if found else pd.DataFrame()
        rows = frame.loc[pairs.index, [KEY, "falcc_given", *self._controls.values]]
        rows = rows.rename(columns={KEY: key, "falcc_given": decision or PREDICTION})
        numbers = pd.Series(np.arange(len(rows)) // 2 + 1, name="falcc_pair")
        return pd.concat([each.reset_index(drop=True) for each in (numbers, pairs, rows)], axis=1)
