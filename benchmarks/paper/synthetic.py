"""Data with a chosen amount of the paper's social or implicit bias (section 4.1.1).

The label is good where a normal merit, of variance 1, is above zero. Moving the groups' merits to
±Φ⁻¹((1 + bias) / 2) therefore puts their rates of good labels exactly `bias` apart.
"""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import norm

from benchmarks.paper.tasks import Task

Kind = Literal["social", "implicit"]
ROWS = 14_000
WEIGHTS = np.array([0.4, 0.25, 0.5, 0.35, 0.25, 0.15, 0.0])
PROXIES = 2


def generate(kind: Kind, bias: float, rows: int = ROWS, groups: int = 2, seed: int = 0) -> Task:
    """Social bias acts on the label directly. Implicit bias acts only through two proxy columns."""
    random = np.random.default_rng(seed)
    group_of = random.integers(groups, size=rows)
    advantage = np.linspace(-1, 1, groups)[group_of] * norm.ppf((1 + bias) / 2)
    features = random.standard_normal((rows, len(WEIGHTS)))
    merit = random.normal(0, np.sqrt(1 - WEIGHTS @ WEIGHTS), rows)
    if kind == "social":
        merit += advantage
    else:
        features[:, :PROXIES] += advantage[:, None] / WEIGHTS[:PROXIES].sum()
    merit += features @ WEIGHTS
    frame = pd.DataFrame(features).add_prefix("x").assign(sensitive=group_of)
    name = f"generated_{kind}{100 * bias:g}"
    return Task(name, frame, ("sensitive",), (merit > 0).astype(np.intp))
