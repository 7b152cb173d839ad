"""Whether a model still works: what happened, beside what training expects of the same people."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from falcc_db.auditing.attributes import by_group
from falcc_db.auditing.disclosure import GROUP
from falcc_db.auditing.expectations import ModelOf, expectations
from falcc_db.compiler import population
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, ascii_lower
from falcc_db.statistics.decay import NEARLY_ALL, Outcomes, arrivals, excess, ranks_worse
from falcc_db.statistics.rates import EVERYONE
from falcc_exporters.arrays import Mask

FIGURES = ["predicted_rate", "expected_rate", "outcome_rate", "expected_auc", "auc"]
PERFORMANCE = [*GROUP, "segment", "people", "with_outcome", "predicted_outcome", *FIGURES]
PERFORMANCE += ["verdict", "note"]
HOLDS, DEGRADED, UNSURE = "holds", "degraded", "too little data"
WORSE_OUTCOMES, WORSE_RANKING = "outcomes are worse", "ranks worse"
OPEN, INCOMPLETE, SETTLED_ONLY = "outcomes still open", "outcomes missing", "without the open ones"
UNMEASURED = "not measured in training"
CHECKS_A_YEAR = 12


class Performance:
    """`counts` are those of `count_probabilities` that have a decision, in `decided_as`.

    They also have `turned_out`, as an index into the values of the model's label.
    """

    def __init__(
        self,
        counts: pd.DataFrame,
        attributes: Sequence[Column],
        model: Model,
        model_of: ModelOf,
    ) -> None:
        self._model, self._attributes = model, attributes
        counts = counts.reset_index(drop=True)
        self._is_known = counts.turned_out.notna().to_numpy()
        segments, known = counts.segment.fillna(""), counts.people * self._is_known
        # Often only one decision leads to an outcome, as only a loan that was made can go bad.
        sums = pd.DataFrame({"due": counts.people, "known": known})
        shares = sums.groupby(counts.decided_as).sum().eval("known / due")
        side = shares.idxmax() if shares.any() else model.counted
        sums = sums.mul(counts.decided_as.isin([side]), axis="index").groupby(segments).sum()
        state = arrivals(sums.due, sums.known).loc[segments]
        self._is_open = is_open = state.is_open.to_numpy(bool)
        # The first outcomes of an open segment would bias the whole table's, and the groups'.
        self._is_cut = is_open.any() and not is_open.all()
        is_late = counts.in_whole & is_open & self._is_cut
        self.counts = counts.assign(in_whole=counts.in_whole & ~is_late, is_late=is_late)
        expected, self._is_measured, self._has_group = expectations(counts, model, model_of)
        numbers = counts[["log_odds", "weight_sum", "weight_squares", "turned_out"]]
        bands, weights, squares, turned_out = numbers.to_numpy(float, na_value=np.nan).T
        arrived = state.arrived.to_numpy(float)
        self._outcomes = Outcomes(bands, weights, squares, turned_out, arrived, expected)

    def frame(self, segments: list[str], confidence: float) -> pd.DataFrame:
        """The risk of a false alarm is that of a year of monthly checks.

        It is divided among the whole table, the segments and the groups, and then among the tests.
        """
        counts, risk = self.counts, (1 - confidence) / 3 / 2
        everyone, *groups = by_group(counts[counts.in_whole], self._attributes)
        in_segment = counts.groupby("segment").groups
        parts: list[tuple[str, str, Any, str | None, int]] = [(*everyone, None, CHECKS_A_YEAR)]
        tests = max(CHECKS_A_YEAR, len(segments))
        parts += [(EVERYONE, EVERYONE, in_segment.get(s, []), s, tests) for s in segments]
        parts += [(*each, None, CHECKS_A_YEAR * len(groups)) for each in groups]
        found = []
        for attribute, name, index, segment, tests in parts:
            rows, usable = np.asarray(index, np.intp), self._usable(attribute)
            verdict, note = self._verdict(rows, usable, risk / tests, 1 - confidence)
            note = note or (SETTLED_ONLY if self._is_cut and segment is None else None)
            found.append((attribute, name, segment, *self._figures(rows), verdict, note))
        types = dict.fromkeys(FIGURES, float) | {"people": "int64", "with_outcome": "int64"}
        return pd.DataFrame(found, columns=PERFORMANCE).astype(types)

    def _usable(self, attribute: str) -> Mask:
        """Which counts training has an expectation for, as members of this attribute's groups."""
        if attribute == EVERYONE:
            return self._is_measured
        trained = {population.GROUP, *(ascii_lower(c.name) for c in self._model.groups.columns)}
        names = [c.name for c in self._attributes]
        names = [attribute] if attribute in names else names
        return self._has_group & trained.issuperset(map(ascii_lower, names))

    def _figures(self, rows: np.ndarray) -> Iterator[object]:
        counts, known = self.counts, rows[self._is_known[rows]]
        scored = self._outcomes.take(known[~np.isnan(self._outcomes.bands[known])])
        yield from (counts.people.iloc[each].sum() for each in (rows, known))
        yield self._model.label.values[1]
        yield counts.predicted.iloc[known].sum() / (scored.weights.sum() or np.nan)
        yield from (scored.rates()[1], self._outcomes.take(known).rates()[0])
        yield from scored.aucs()[1::-1]

    def _verdict(
        self, rows: np.ndarray, usable: Mask, risk: float, doubt: float
    ) -> tuple[str, str | None]:
        known, is_open = rows[self._is_known[rows]], self._is_open[rows].any()
        outcomes = self._outcomes.take(known[usable[known]])
        notes = {
            OPEN: is_open,
            UNMEASURED: outcomes.weights.sum() < NEARLY_ALL * self._outcomes.weights[known].sum(),
            INCOMPLETE: (outcomes.arrived < NEARLY_ALL).any(),
        }
        note = next((text for text, applies in notes.items() if applies), None)
        if outcomes.people < MIN_PEOPLE:
            return UNSURE, note
        # If neither outcome was named the good one, too many of either is decay.
        sides = [side for side in (0, 1) if side != self._model.favorable]
        excesses = [excess(outcomes, side, risk / len(sides), doubt) for side in sides]
        if any(excesses):
            return DEGRADED, OPEN if is_open else WORSE_OUTCOMES
        if not is_open and ranks_worse(outcomes, risk):
            return DEGRADED, WORSE_RANKING
        return UNSURE if is_open or None in excesses or note == UNMEASURED else HOLDS, note
