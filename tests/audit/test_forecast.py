"""What the controls lead one to expect, where people count by different weights."""

import numpy as np
import pandas as pd
from scipy.special import expit

from falcc_db.auditing.treatment.additive import Design
from falcc_db.auditing.treatment.forecast import expected


def test_weighted_trees_follow_a_rule_that_the_regression_cannot():
    random = np.random.default_rng(0)
    controls = pd.DataFrame(random.normal(size=(1500, 2)), columns=["a", "b"])
    is_inside, got = (controls.a * controls.b > 0).to_numpy(), random.random(1500) < 0.5
    # Outside the rule all weigh the same. Inside it, the approved weigh nine times the declined.
    weights = np.where(is_inside, np.where(got, 1.8, 0.2), 1.0)
    chances = expit(expected(Design.of(controls), 1.0 * got, weights, is_chance=True))
    assert chances[is_inside].mean() > 0.8
    assert chances[~is_inside].mean() < 0.6
