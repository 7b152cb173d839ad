"""Make a column that already holds a score, such as a credit bureau's, a member of the pool."""

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from falcc_db import limits
from falcc_db.errors import OptionError
from falcc_db.profile.codes import codes_in
from falcc_db.training.data.sample import Sample
from falcc_db.training.pools.teacher import log_odds_line
from falcc_exporters.arrays import Floats, Mask
from falcc_exporters.scorer import OneOf, Scorer, Split, Term

FARTHEST_STAND_IN = 4.0
"""A missing score or a code is read as at most this many standard deviations from the mean."""


def column_scorer(name: str, sample: Sample, *, may_have_more: bool) -> Scorer:
    """Read a column as a score in its own units, turned to rise towards the label's second value.

    A missing score, and each special code, stands for the score whose holders fared the same.
    """
    if not any(c.name == name and c.kind in ("number", "boolean") for c in sample.features):
        raise OptionError(
            f"The pool's score {name!r} must be a column of numbers that is not sensitive."
        )
    sample = sample.labelled
    scores = sample.values[name].to_numpy()
    codes = [code for column in sample.features if column.name == name for code in column.codes]
    if may_have_more:
        # A real score that is taken for a code still stands for what its holders did.
        codes = [*codes, *codes_in(scores[~np.isin(scores, codes)], any_far_value=True)]
    known = ~np.isnan(scores) & ~np.isin(scores, codes)
    if len(np.unique(scores[known])) < 2:
        raise OptionError(f"The pool's score {name!r} is the same for everyone. Name another.")
    outcomes, weights = sample.outcomes[known], sample.weights[known]
    sign = 1.0 if rises_with(scores[known], outcomes, weights) else -1.0
    centre, spread = float(scores[known].mean()), float(scores[known].std())
    slope, shift = log_odds_line(scores[known], outcomes, weights)

    def stand_in(rows: Mask) -> float:
        # The outcomes of fewer than ten people must not be readable from the model.
        if sample.people_among(rows) < limits.MIN_PEOPLE or not slope:
            return centre
        # One imagined person with the usual outcome keeps the rate away from 0 and 1.
        total, usual = sample.weights[rows].sum() + 1, expit(slope * centre + shift)
        rate = (sample.weights[rows] @ sample.outcomes[rows] + usual) / total
        reach = FARTHEST_STAND_IN * spread
        return float(np.clip((logit(rate) - shift) / slope, centre - reach, centre + reach))

    # The term reads a code as a number, so a split makes up the difference.
    corrections = [
        Split(OneOf(name, (code,)), sign * (stand_in(scores == code) - code), 0.0)
        for code in sorted(set(codes))
    ]
    return Scorer.of(corrections, [Term(name, sign, fill=stand_in(np.isnan(scores)))])


def rises_with(scores: Floats, outcomes: Floats, weights: Floats) -> bool:
    """Tell whether higher scores go with the outcome 1.

    Ranks keep a few wild scores from deciding.
    """
    return bool(np.cov(rankdata(scores), outcomes, aweights=weights)[0, 1] >= 0)
