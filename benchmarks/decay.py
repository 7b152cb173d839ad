"""How often the audit finds decay, and how often it cries wolf: python -m benchmarks.decay

Only the approved have outcomes, in training and afterwards. Women are at higher risk for reasons
that no column holds, so a fair probability is wrong within each sex. Each model is trained once
and judged on many drawn years. They get only that part of an audit which tests for decay.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from falcc_db import FalccClassifier
from falcc_db.auditing.expectations import count_probabilities
from falcc_db.auditing.people import People
from falcc_db.auditing.performance import Performance
from falcc_db.auditing.question import Question
from falcc_db.options.audit import CONFIDENCE
from falcc_db.sources.source import held_as
from falcc_db.sources.table import Source

MONTHS = [f"2025-{month:02}" for month in range(1, 13)]
LOANS, HISTORY, APPROVED = 2_000, 10_000, 0.7
LEVELS = {"10% bad": -2.3, "4% bad": -3.3}
TABLES = {
    False: {"reads sex": {}, "reads sex, log without inputs": {"knows_inputs": False}},
    True: {
        "blind": {},
        "blind, table without sex": {"knows_sex": False},
        "blind, log without inputs": {"knows_sex": False, "knows_inputs": False},
    },
}


def applicants(random, size, level, shift=0.0):
    """With a full `shift`, 80% are women, not 50%, 80% live in cities, and incomes fall 15%."""
    is_woman, in_city = random.random((2, size)) < 0.5 + 0.3 * shift
    pay = random.normal(size=size) - 0.4 * is_woman + 0.3 * in_city - 0.5 * shift
    debt, years = random.beta(2, 5, size), random.poisson(6, size)
    risk = level - 0.7 * pay + 4 * (debt - 0.3) - 0.1 * (years - 6)
    return pd.DataFrame(
        {
            "sex": np.where(is_woman, "F", "M"),
            "area": np.where(in_city, "city", "country"),
            "income": np.exp(10.7 + 0.4 * pay).round(),
            "debt_ratio": debt.round(3),
            "years_employed": years,
            "chance": expit(risk + 0.5 * is_woman + 0.3 * in_city),
        }
    )


def trained(random, level, *, blind, size=HISTORY):
    """The past decisions followed the columns loosely, and approved about two in three."""
    rows = applicants(random, size, level)
    chance = rows.pop("chance")
    doubt = 4 * rows.debt_ratio - 2 * np.log(rows.income) + random.logistic(size=size)
    bad = (random.random(size) < chance).astype("Int64").where(doubt < doubt.quantile(2 / 3))
    options = {"favorable": 0, "approval_rate": APPROVED, "blind": blind}
    return FalccClassifier("sex", **options).fit(rows, bad.rename("bad"))


def booked(random, model, level, shift):
    """A year in which each month's applicants are taken until it has 2,000 loans."""
    month = np.repeat(range(12), 3 * LOANS)
    rows = applicants(random, len(month), level, shift * month / 11)
    rows = rows.assign(month=np.take(MONTHS, month)).join(model.decide(rows))
    rows = rows[rows.falcc_prediction.notna()]
    rows = rows.assign(is_loan=(rows.falcc_prediction == 0).astype(bool))
    return rows[rows.groupby("month").is_loan.cumsum() <= LOANS].reset_index(drop=True)


def outcomes(random, rows, doubled=None, *, late=False):
    """If they are `late`, a fifth to four fifths of the last four months' good ones are awaited."""
    is_bad = random.random(len(rows)) < rows.chance * np.where(rows.month == doubled, 2, 1)
    awaited = rows.month.map(dict(zip(MONTHS[-4:], [0.2, 0.4, 0.6, 0.8], strict=True))) * late
    is_awaited = ~is_bad & (random.random(len(rows)) < awaited)
    return is_bad.astype(float).where(rows.is_loan & ~is_awaited)


def judged(model, rows, bad, *, knows_sex=True, knows_inputs=True):
    """What `falcc_db.audit(…, outcome="bad", by="month").performance` gives for these rows."""
    trained = model.model_
    attributes = trained.groups.columns if knows_sex else ()
    kept = [column.name for column in (*attributes, *trained.features * knows_inputs)]
    log = rows[["month", "falcc_prediction", "falcc_probability", *kept]]
    question = Question(decision="falcc_prediction", outcome="bad", by="month")
    with held_as("log", log.assign(bad=bad, falcc_version=1)) as engine:
        people = People.of(Source(engine, "log"), attributes, question, None)
        counts = count_probabilities(people, trained, lambda _: trained, len(MONTHS))
    counts = counts.assign(
        decided_as=counts.given.astype(int), turned_out=counts.truth.astype("Float64")
    )
    return Performance(counts, attributes, trained, lambda _: trained).frame(MONTHS, CONFIDENCE)


def years_of(random, level, blind, years):
    """Train a model, and yield what the audit says of sound years and of decayed ones."""
    model = trained(random, level, blind=blind)
    for shift, mix in enumerate(["steady", "shifts"]):
        rows = booked(random, model, level, shift)
        for year in range(years):
            month = random.choice(MONTHS)
            drawn = outcomes(random, rows, late=year % 2), outcomes(random, rows, month)
            for table, known in TABLES[blind].items():
                sound, decayed = (judged(model, rows, bad, **known) for bad in drawn)
                yield {
                    "model": table,
                    "mix": mix,
                    "years": 1,
                    "false alarms": (sound.verdict == "degraded").any(),
                    "found": (decayed.verdict[decayed.segment == month] == "degraded").any(),
                }


def simulate(seed, models, years):
    """In every other sound year the last months are open, and their bad outcomes came first."""
    runs = [
        run | {"loans": name}
        for (place, name), blind, number in product(enumerate(LEVELS), [0, 1], range(models))
        for random in [np.random.default_rng([seed, place, blind, number])]
        for run in years_of(random, LEVELS[name], bool(blind), years)
    ]
    return pd.DataFrame(runs).groupby(["loans", "model", "mix"], sort=False).sum()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=300)
    parser.add_argument("--models", type=int, default=5, help="of each of the four kinds")
    parser.add_argument("--years", type=int, default=4, help="for each model and mix")
    print(simulate(**vars(parser.parse_args())).to_string())
