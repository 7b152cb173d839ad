"""Measure how a model's probabilities stood to the outcomes, to judge later outcomes by."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtri

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.baseline import Baseline, RiskCurve, Risks
from falcc_db.model.model import Model
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.baseline import bins_of
from falcc_db.training.selection.matrices import newton_step
from falcc_exporters.arrays import Floats, Indices

KNOTS = np.array([-1.5, -0.5, 0.5, 1.5])
"""A curve bends this many standard deviations from the mean log-odds, at nobody's own value."""
MOST_GROUPS, MOST_TILTS = 24, 12
TILT = 0.3
"""Before the outcomes are seen, this is a likely tilt for one standard deviation of a column."""
UNSEEN_SHIFT = 0.4
"""Where the groups or the columns are unknown, a change in their mix goes unseen. The standard
error that allows for it is this share of the spread of risk that they account for."""
LEAST_ERROR = 0.07
"""Even with all of them known, the tilts are estimates, and fit another mix of people less well."""


def with_risks(
    model: Model, sample: Sample, unseen: Sample, chances: Floats, is_refitted: bool
) -> Model:
    """`chances` are the probabilities of the `unseen` rows, by a model that never saw them.

    Those rows are few, and a model flatters itself on the rest. So a model that `is_refitted` is
    measured on all its rows, corrected by how much better it does on the unseen ones than the model
    that never saw them. The two mostly agree, so the correction adds little noise.
    """
    parts = [(unseen, chances, 1.0)]
    if is_refitted:
        times = len(sample) / len(unseen)
        own, seen = (model.probabilities(model.judge(each.rows)) for each in (sample, unseen))
        parts = [(unseen, chances, times), (unseen, seen, -times), (sample, own, 1.0)]
    people = parts[-1][0].labelled.group_sizes
    if not (model.baseline and model.levels) or people.sum() < 2 * MIN_PEOPLE:
        return model
    largest = np.argsort(-people[:-1], kind="stable")[:MOST_GROUPS]
    groups = {n: sample.groups.names[n] for n in largest if people[n] >= MIN_PEOPLE}
    risks = _Regression(parts).risks(model, model.baseline, groups)
    return replace(model, baseline=replace(model.baseline, risks=risks))


class _Regression:
    """Each part is some rows, their probabilities, and a factor on their weights."""

    def __init__(self, parts: list[tuple[Sample, Floats, float]]) -> None:
        self._parts = [rows for rows, *_ in parts]
        self._is_known = np.concatenate([rows.has_outcome for rows in self._parts])
        odds = [logit(chances.clip(1e-6, 1 - 1e-6)) for _, chances, _ in parts]
        self._odds = self._joined(odds)
        self._weights = self._joined(times * rows.weights for rows, _, times in parts)
        self._outcomes = self._joined(rows.outcomes for rows in self._parts)
        persons = self._joined(rows.person_of for rows in self._parts)
        self._person_of = np.unique(persons, return_inverse=True)[1]
        self._knots = _rounded(odds[0].mean() + max(odds[0].std(), 0.01) * KNOTS)

    def _joined(self, by_part: Iterable[NDArray[Any]]) -> NDArray[Any]:
        """Put the parts' values one after another, for the rows that have an outcome."""
        return np.concatenate([*by_part])[self._is_known]

    def risks(self, model: Model, baseline: Baseline, groups: dict[int, str]) -> Risks:
        curve = RiskCurve(False, self._knots, tuple(groups.values()), (), ())
        positions = np.full(model.groups.neutral + 1, -1)
        positions[list(groups)] = range(len(groups))
        terms = curve.terms(
            self._odds, positions[self._joined(rows.group_of for rows in self._parts)]
        )
        tilts, tilted = self._tilts(model, baseline, terms)
        fits = []
        for is_tilted, is_grouped in product([False, True], repeat=2):
            used, start = terms[:, : None if is_grouped else len(KNOTS)], tilted * is_tilted
            shifts, errors = self._fit(used, self._odds + start)
            own = replace(curve, is_tilted=is_tilted, groups=curve.groups * is_grouped)
            fits.append((replace(own, shifts=_rounded(shifts)), errors, start + used @ shifts))
        curves = []
        for own, errors, departures in fits:
            unseen = max(UNSEEN_SHIFT * np.std(fits[-1][2] - departures), LEAST_ERROR)
            errors = np.vstack([unseen * (np.arange(len(errors)) < len(KNOTS)), errors])
            curves.append(replace(own, errors=tuple(map(_rounded, errors))))
        return Risks(tilts, tuple(curves))

    def _tilts(
        self, model: Model, baseline: Baseline, terms: Floats
    ) -> tuple[dict[str, tuple[float, ...]], Floats]:
        """Give the tilts of the columns that the misses follow most, and their sum for each row."""
        fitted = expit(self._odds + terms @ self._fit(terms, self._odds)[0])
        misses = self._weights * (self._outcomes - fitted)
        bins: dict[str, Indices] = {}
        shapes = []
        for column, spread in zip(model.features, baseline.columns, strict=False):
            shares = np.array(spread.shares)
            each = [bins_of(column, r.values, spread.edges, len(shares)) for r in self._parts]
            bins[column.name] = self._joined(each).astype(np.uint16)
            missed = np.bincount(bins[column.name], misses, len(shares))
            found = _shapes(shares, is_ordered=column.kind != "text")
            shapes += [(abs(float(shape @ missed)), column.name, TILT * shape) for shape in found]
        shapes = sorted(shapes, key=lambda each: -round(each[0], 6))[:MOST_TILTS]
        added = np.column_stack([terms, *(shape[bins[name]] for _, name, shape in shapes)])
        sizes = self._fit(added, self._odds)[0][terms.shape[1] :]
        tilts: dict[str, Floats] = {}
        for size, (_, name, shape) in zip(sizes, shapes, strict=True):
            tilts[name] = tilts.get(name, 0) + size * shape
        return {n: _rounded(each) for n, each in tilts.items()}, added[:, terms.shape[1] :] @ sizes

    def _fit(self, terms: Floats, start: Floats) -> tuple[Floats, Floats]:
        """Give the shifts of a logistic regression with standard normal priors, and their errors.

        Some weights are negative, which no library takes. Steps that count only the positive ones
        in the curvature fall a little short, and so still arrive.
        """
        prior, shifts, weights = np.eye(terms.shape[1]), np.zeros(terms.shape[1]), self._weights
        for _ in range(50):
            fitted = expit(start + terms @ shifts)
            misses, bends = weights * (self._outcomes - fitted), weights * fitted * (1 - fitted)
            shifts += (step := newton_step(terms, misses, bends.clip(0), np.diag(prior), shifts))
            if np.abs(step).max() < 1e-3:
                break
        # The sandwich estimate allows for the weights, and for several rows of one person.
        pulls = np.array([np.bincount(self._person_of, misses * each) for each in terms.T])
        bread = (terms.T * bends) @ terms + prior
        return shifts, np.linalg.solve(bread, np.linalg.cholesky(pulls @ pulls.T + prior)).T


def _shapes(shares: Floats, is_ordered: bool) -> list[Floats]:
    """The ways in which a column may tilt the risk, as a standardised value for each bin.

    Each category may stand out. A number's bins rise together, and only its missing values may.
    """
    shapes = list(np.eye(len(shares))[-1 if is_ordered else 0 :])
    if is_ordered:
        middles = (shares.cumsum() - shares / 2)[:-1] / (shares[:-1].sum() or 1)
        shapes.append(np.append(ndtri(middles.clip(0.01, 0.99)), 0))
    centred = [shape - shape @ shares for shape in shapes]
    return [each / np.sqrt(each**2 @ shares) for each in centred if each**2 @ shares > 0.02]


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(values.round(4).tolist())
