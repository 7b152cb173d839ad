"""Whether a model still works: what happened, beside what training expects of the same people."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from falcc_db.auditing.attributes import by_group
from falcc_db.auditing.counting import Source
from falcc_db.auditing.disclosure import GROUP
from falcc_db.auditing.people import People
from falcc_db.compiler import population
from falcc_db.compiler.counts import Measures
from falcc_db.compiler.placement import by_group as group_sql
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.groups import NEUTRAL
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, ascii_lower
from falcc_db.statistics.decay import NEARLY_ALL, Outcomes, arrivals, excess, ranks_worse
from falcc_db.statistics.rates import EVERYONE
from falcc_exporters.arrays import Floats, Mask

LOGGED = "falcc_probability"
FIGURES = ["predicted_rate", "expected_rate", "outcome_rate", "expected_auc", "auc"]
PERFORMANCE = [*GROUP, "segment", "people", "with_outcome", "predicted_outcome", *FIGURES]
PERFORMANCE += ["verdict", "note"]
HOLDS, DEGRADED, UNSURE = "holds", "degraded", "too little data"
WORSE_OUTCOMES, WORSE_RANKING = "outcomes are worse", "ranks worse"
OPEN, INCOMPLETE, SETTLED_ONLY = "outcomes still open", "outcomes missing", "open ones not judged"
UNMEASURED = "not measured in training"
FINE, COARSE, FEW_SEGMENTS = 100, 10, 60
"""People are counted in this many bands for each unit of log-odds. The coarse bands keep the counts
of many segments few."""
CHECKS_A_YEAR = 12


def holds_probabilities(source: Source) -> bool:
    """Whether these are entries of a log, or other rows that were scored already."""
    return source.has(LOGGED) and source.has(population.VERSION)


def count_probabilities(
    people: People, model: Model, is_logged: bool, segments: int
) -> pd.DataFrame:
    """Count the people again, by the `log_odds` of their probability and their `trained_group`.

    If the probability `is_logged`, they are also counted by the `version` that gave it.
    """
    source, dialect, groups = people.source, people.population.dialect, model.groups
    neutral = dialect.text(NEUTRAL)
    kinds = [source.has(c.name) and source.column(c.name).kind for c in groups.columns]
    pairs = zip(kinds, groups.columns, strict=True)
    has_groups = all(kind and (kind == "text") == (c.kind == "text") for kind, c in pairs)
    group = group_sql(groups, groups.names, source.inputs, strict=False) if has_groups else neutral
    steps = FINE if segments <= FEW_SEGMENTS else COARSE
    measures = Measures({"trained_group": group, "version": dialect.as_text("NULL")}, bands=steps)
    if is_logged:
        logged = source.text_sql(population.GROUP if source.has(population.GROUP) else None)
        keys = {
            "trained_group": f"COALESCE(NULLIF({logged}, {neutral}), {group})",
            "version": source.text_sql(population.VERSION),
        }
        given = dialect.as_double(source.inputs.reference(source.column(LOGGED).name))
        measures = replace(measures, keys=keys, probability=dialect.nan_as_null(given))
    counts = people.count([] if is_logged and people.population.decision else [model], measures)
    return counts.assign(log_odds=(counts.band + 0.5) / steps)


class Performance:
    """`counts` are those of `count_probabilities` that have a decision, in `decided_as`.

    They also have `turned_out`, as an index into the values of the model's label. `model_of` gives
    a logged version's model, if that is still stored.
    """

    def __init__(
        self,
        counts: pd.DataFrame,
        attributes: Sequence[Column],
        model: Model,
        model_of: Callable[[float], Model | None],
    ) -> None:
        self._model, self._attributes = model, attributes
        self.counts = counts = counts.reset_index(drop=True)
        self._is_known = counts.turned_out.notna().to_numpy()
        segments, known = counts.segment.fillna(""), counts.people * self._is_known
        # Often only one decision leads to an outcome, as only a loan that was made can go bad.
        sums = pd.DataFrame({"due": counts.people, "known": known})
        shares = sums.groupby(counts.decided_as).sum().eval("known / due")
        side = shares.idxmax() if shares.any() else model.counted
        sums = sums.mul(counts.decided_as.isin([side]), axis="index").groupby(segments).sum()
        state = arrivals(sums.due, sums.known).loc[segments]
        self._is_open = state.is_open.to_numpy(bool)
        expected, self._is_measured, self._has_group = _expectations(counts, model, model_of)
        self._outcomes = Outcomes(
            *(
                each.to_numpy(float, na_value=np.nan)
                for each in (counts.log_odds, counts.weight_sum, counts.weight_squares)
            ),
            counts.turned_out.to_numpy(float, na_value=np.nan),
            state.arrived.to_numpy(float),
            expected,
        )

    def frame(self, segments: list[str], confidence: float) -> pd.DataFrame:
        """The risk of a false alarm is that of a year of monthly checks.

        It is divided among the whole table, the segments and the groups, and then among the tests.
        """
        counts, risk = self.counts, (1 - confidence) / 3 / 2
        everyone, *groups = by_group(counts[counts.in_whole], self._attributes)
        in_segment = counts.groupby("segment").groups
        parts = [(*everyone, None, CHECKS_A_YEAR)]
        tests = max(CHECKS_A_YEAR, len(segments))
        parts += [(EVERYONE, EVERYONE, in_segment.get(s, []), s, tests) for s in segments]
        parts += [(*each, None, CHECKS_A_YEAR * len(groups)) for each in groups]
        found = []
        for attribute, name, index, segment, tests in parts:
            rows, usable = np.asarray(index, np.intp), self._usable(attribute)
            judged = self._verdict(rows, usable, risk / tests, 1 - confidence)
            found.append((attribute, name, segment, *self._figures(rows), *judged))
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
        settled = rows[~self._is_open[rows]]
        is_open = len(settled) == 0 < len(rows)
        known = (rows if is_open else settled)[self._is_known[rows if is_open else settled]]
        outcomes = self._outcomes.take(known[usable[known]])
        notes = {
            UNMEASURED: outcomes.weights.sum() < NEARLY_ALL * self._outcomes.weights[known].sum(),
            OPEN: is_open,
            SETTLED_ONLY: len(settled) < len(rows),
            INCOMPLETE: (outcomes.arrived < NEARLY_ALL).any(),
        }
        note = next((text for text, applies in notes.items() if applies), None)
        if outcomes.people < MIN_PEOPLE:
            return UNSURE, note
        # If neither outcome was named the good one, too many of either is decay.
        sides = [side for side in (0, 1) if side != self._model.favorable]
        excesses = [excess(outcomes, side, risk / len(sides), doubt) for side in sides]
        if any(excesses):
            return DEGRADED, WORSE_OUTCOMES
        if not is_open and ranks_worse(outcomes, risk):
            return DEGRADED, WORSE_RANKING
        return UNSURE if is_open or None in excesses or note == UNMEASURED else HOLDS, note


def _expectations(
    counts: pd.DataFrame, model: Model, model_of: Callable[[float], Model | None]
) -> tuple[Floats, Mask, Mask]:
    """Give `Outcomes.expected`, and tell which counts training measured at all and by their group.

    Where it did not, the probability is taken at its word. Versions share the columns of errors,
    as they share most of their training rows.
    """
    odds, parts = counts.log_odds.to_numpy(float), []
    kinds = np.full(len(counts), -1)
    versions = pd.to_numeric(counts.version, errors="coerce").astype(float)
    for version, rows in counts.groupby(versions, dropna=False).indices.items():
        own = model if np.isnan(version) else model_of(version)
        if own and own.baseline and own.label.values == model.label.values:
            for kind, curve in enumerate(own.baseline.risks):
                places = pd.Index(curve.groups, object).get_indexer(counts.trained_group.iloc[rows])
                fits = ~np.isnan(odds[rows]) & ((places >= 0) | (kind == 0))
                terms = curve.terms(odds[rows[fits]], places[fits])
                parts.append((rows[fits], terms @ np.transpose([curve.shifts, *curve.errors])))
                kinds[rows[fits]] = kind
    shifts = np.zeros((len(counts), max((each.shape[1] for _, each in parts), default=1)))
    for rows, each in parts:
        shifts[rows] = np.pad(each, [(0, 0), (0, shifts.shape[1] - each.shape[1])])
    shifts[:, 1:] += shifts[:, :1]
    return expit(odds[:, None] + shifts), kinds >= 0, kinds > 0
