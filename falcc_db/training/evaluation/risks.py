"""Measure how a model's probabilities stood to the outcomes, to judge later outcomes by."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.baseline import RiskCurve
from falcc_db.model.model import Model
from falcc_db.training.data.sample import Sample
from falcc_exporters.arrays import Floats

KNOTS = np.array([-1.5, -0.5, 0.5, 1.5])
"""The curve bends this many standard deviations from the mean log-odds, at nobody's own value."""
MOST_GROUPS = 24
HIDDEN_SHIFT = 0.25
"""Where groups are unknown, a change in their mix goes unseen. The standard error that allows for
it is this share of the spread between their risks."""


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
    columns = [
        np.array([odds, rows.outcomes, times * rows.weights, rows.group_of, rows.person_of])
        for rows, each, times in parts
        for odds in [logit(np.clip(each, 1e-6, 1 - 1e-6))]
    ]
    columns = [each[:, np.isfinite(each).all(axis=0)] for each in columns]
    known = parts[-1][0].labelled
    if not model.baseline or not columns[0].size or len(set(known.person_of)) < 2 * MIN_PEOPLE:
        return model
    knots = columns[0][0].mean() + max(columns[0][0].std(), 0.01) * KNOTS
    people = known.people_in(known.group_of, known.group_count)[:-1]
    large = [n for n in np.argsort(-people, kind="stable")[:MOST_GROUPS] if people[n] >= MIN_PEOPLE]
    pooled, by_group = (
        _fit(np.hstack(columns), knots, {n: sample.groups.names[n] for n in groups})
        for groups in ([], large)
    )
    if large:
        spread = np.sqrt(np.cov(by_group.shifts[len(knots) :], aweights=people[large], ddof=0))
        hidden = (round(HIDDEN_SHIFT * float(spread), 4),) * len(knots)
        pooled = replace(pooled, errors=(*pooled.errors, hidden))
    return replace(model, baseline=replace(model.baseline, risks=(pooled, by_group)))


def _fit(columns: Floats, knots: Floats, groups: dict[int, str]) -> RiskCurve:
    """This is a logistic regression, with a standard normal prior on each shift.

    Some weights are negative, which no library takes. Steps that count only the positive ones in
    the curvature fall a little short, and so still arrive.
    """
    odds, outcomes, weights, group_of, person_of = columns
    prior, shifts = np.eye(len(knots) + len(groups)), np.zeros(len(knots) + len(groups))
    curve = RiskCurve(_rounded(knots), tuple(groups.values()), _rounded(shifts), ())
    places = np.full(int(max([*groups, group_of.max()])) + 1, -1)
    places[list(groups)] = range(len(groups))
    terms = curve.terms(odds, places[group_of.astype(np.intp)])
    for _ in range(50):
        fitted = expit(odds + terms @ shifts)
        misses, bends = weights * (outcomes - fitted), weights * fitted * (1 - fitted)
        step = np.linalg.solve((terms.T * bends.clip(0)) @ terms + prior, misses @ terms - shifts)
        shifts += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-3:
            break
    # The sandwich estimate of the errors allows for weights, and for several rows of one person.
    persons = np.unique(person_of, return_inverse=True)[1]
    pulls = np.array([np.bincount(persons, misses * each) for each in terms.T])
    bread = (terms.T * bends) @ terms + prior
    errors = np.linalg.solve(bread, np.linalg.cholesky(pulls @ pulls.T + prior)).T
    return replace(curve, shifts=_rounded(shifts), errors=tuple(map(_rounded, errors)))


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(values.round(4).tolist())
