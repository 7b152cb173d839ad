"""Generated loan applications, for the demo, the docs and experiments."""

import numpy as np
import pandas as pd
from scipy.special import expit

JOBS = {"clerk": 0.0, "driver": -0.3, "engineer": 0.5, "nurse": 0.3, "self-employed": -0.6}


def make_loans(rows: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """Past decisions that favoured men in cities and women in the country.

    The two cancel out, so the decisions look fair by sex overall and are unfair in both places.
    """
    random = np.random.default_rng(seed)
    sex = random.choice(["F", "M"], rows)
    area = random.choice(["city", "country"], rows)
    job = random.choice(list(JOBS), rows)
    income = np.round(random.lognormal(10.7, 0.4, rows), 2)
    debt_ratio = np.round(random.beta(2, 5, rows), 3)
    years_employed = random.poisson(6, rows)
    merit = (
        3.0 * (np.log(income) - 10.7)
        - 7.0 * (debt_ratio - 0.3)
        + 0.2 * (years_employed - 6)
        + pd.Series(job).map(JOBS).to_numpy()
    )
    favour = np.where((sex == "M") == (area == "city"), 0.8, -0.8)
    return pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "sex": sex,
            "race": random.choice(["Asian", "Black", "White"], rows, p=[0.15, 0.25, 0.6]),
            "area": area,
            "job": job,
            "income": income,
            "debt_ratio": debt_ratio,
            "years_employed": np.where(random.random(rows) < 0.05, np.nan, years_employed),
            "approved": random.random(rows) < expit(merit + favour),
        }
    )
