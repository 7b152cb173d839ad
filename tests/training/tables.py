"""Generated tables whose unfairness is known, for the tests of training."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from falcc_db import metrics


def skewed(rows, seed, shift=0.0):
    """Women have a lower skill score on record, and on top of that were accepted less often."""
    random = np.random.default_rng(seed)
    is_man = random.random(rows) < 0.5
    skill, tenure = random.normal(0.8 * is_man, 1), random.normal(0, 1, rows)
    X = pd.DataFrame({"sex": np.where(is_man, "M", "F"), "skill": skill, "tenure": tenure})
    return X, random.random(rows) < expit(1.5 * skill + tenure + 1.5 * is_man - 1.35 + shift)


def unconstrained(X, y, fresh):
    booster = HistGradientBoostingClassifier(max_iter=40, max_depth=4, early_stopping=False)
    return booster.fit(pd.get_dummies(X), y).predict(pd.get_dummies(fresh))


def counts(decisions, X, y):
    return metrics.tally(decisions * 1.0, np.asarray(y, float), (X.sex == "M").to_numpy(int), 2)


def rates_by(decisions, *groups):
    return pd.Series(np.asarray(decisions, float)).groupby([np.asarray(g) for g in groups]).mean()


def ratio_by(decisions, *groups):
    rates = rates_by(decisions, *groups)
    return rates.min() / rates.max()
