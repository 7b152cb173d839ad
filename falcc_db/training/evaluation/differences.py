"""Test whether other decisions are fairer or costlier than the incumbent's, beyond chance."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from falcc_db import metrics
from falcc_db.training.data.sample import Sample
from falcc_db.training.operating_point import is_large_enough, turned
from falcc_db.training.options import Options
from falcc_exporters.arrays import Floats

if TYPE_CHECKING:  # A document words these verdicts, and need not wait for scikit-learn.
    from falcc_db.training.evaluation.holdout import Holdout

COMPARABLE_COST = 0.05
"""A cost is comparable if it surely exceeds the incumbent's by no more than this fraction."""
CONFIDENCE, RESAMPLES = 0.95, 400
INCUMBENT, LESS_DISCRIMINATORY = "incumbent", "fairer at a comparable cost"
UNCLEAR_COST = "fairer at an unclear cost"


def compare(
    decisions: Floats, holdout: "Holdout", options: Options, favorable: int
) -> pd.DataFrame:
    """Measure each row of `decisions`, and compare it with the first, which is the incumbent's."""
    found = pd.DataFrame(asdict(holdout.figures("", each)) for each in decisions)
    found = found.drop(columns=["name", "auc", "ks", "calibration_error"]).astype(float)
    # The more alternatives are tried, the likelier one is lucky, so the intervals hold together.
    reach = -ndtri((1 - CONFIDENCE) / 2 / max(len(found) - 1, 1))
    errors = _standard_errors(decisions, holdout.sample, options, favorable)
    differences = {"ratio_gain": found.impact_ratio, "extra_cost": found.cost}
    for (name, figures), error in zip(differences.items(), errors, strict=True):
        found[name] = (figures - figures[0])[1:]
        found[f"{name}_low"] = found[name] - reach * error
        found[f"{name}_high"] = found[name] + reach * error
    is_fairer = found.ratio_gain_low > 0
    is_comparable = found.extra_cost_high <= COMPARABLE_COST * found.cost[0]
    verdicts = {
        INCUMBENT: found.index == 0,
        LESS_DISCRIMINATORY: is_fairer & is_comparable,
        "fairer but costlier": is_fairer & (found.extra_cost_low > 0),
        UNCLEAR_COST: is_fairer,
        "less fair": found.ratio_gain_high < 0,
    }
    return found.assign(verdict=np.select([*verdicts.values()], [*verdicts], "no clear difference"))


def _standard_errors(decisions: Floats, sample: Sample, options: Options, favorable: int) -> Floats:
    """Give the errors of the differences in impact ratio and in cost, by a Bayesian bootstrap.

    Each draw gives every person one random weight, which all their rows and all the models share.
    """
    favoured, is_good = turned(decisions, favorable), sample.outcomes == favorable
    costs = np.where(is_good, 1 - favoured, (options.cost_ratio or 1) * favoured)
    costs *= sample.has_outcome
    members = sparse.eye_array(sample.group_count, format="csr")[sample.group_of]
    members = members[:, np.flatnonzero(is_large_enough(sample))]
    random, person_of = (
        np.random.default_rng(options.random_state),
        pd.factorize(sample.person_of)[0],
    )
    draws = []
    for _ in range(RESAMPLES):
        weights = sample.weights * random.exponential(size=person_of.max() + 1)[person_of]
        rates = (favoured * weights) @ members / (weights @ members)
        ratios = metrics.divide(rates.min(axis=1), rates.max(axis=1))
        figures = np.array([ratios, costs @ weights / weights[sample.has_outcome].sum()])
        draws.append(figures - figures[:, :1])
    return np.std(draws, axis=0)
