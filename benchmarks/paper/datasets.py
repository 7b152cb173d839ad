"""The paper's data sets by name, read from a folder of the user's or generated."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.paper.synthetic import generate
from benchmarks.paper.tasks import Task, from_table, read_table
from falcc_db.errors import DataError


class Source(NamedTuple):
    file: str
    label: str
    favorable: str
    sensitive: tuple[str, ...]


IMPLICIT_LEVELS = (10, 20, 30, 40, 50)
SOURCES = {
    "acs2017": Source("acs2017_census_tract_data.csv", "IncomePerCap", "true", ("race",)),
    "adult_sex": Source("adult.csv", "salary", "1", ("sex",)),
    "adult_race": Source("adult.csv", "salary", "1", ("race",)),
    "adult_sex_race": Source("adult.csv", "salary", "1", ("sex", "race")),
    "communities": Source("communities.csv", "crime", "0", ("race",)),
    "compas": Source("compas.csv", "Two_yr_Recidivism", "0", ("Race",)),
    "credit_card": Source("credit_card.csv", "default payment", "0", ("SEX",)),
    **{
        name: Source(f"{name}.csv", "label", "1", ("sensitive",))
        for name in ("social30", *(f"implicit{level}" for level in IMPLICIT_LEVELS))
    },
}
PAPER_SETS = (*(name for name in SOURCES if not name.startswith("implicit")), "implicit30")
GENERATED = re.compile(r"generated_(social|implicit)(\d\d?(?:\.\d+)?)")

ACS_INCOME, ACS_BLACK_PERCENT = 30_000, 6
ACS_LEFT_OUT = (
    *("TractId", "State", "County", "Income", "IncomeErr", "IncomePerCapErr"),
    *("Hispanic", "White", "Black", "Native", "Asian", "Pacific"),
)


def load(name: str, folder: Path | None) -> Task | None:
    """None if the set's file is absent. Our generator stands in for an absent synthetic set."""
    if match := GENERATED.fullmatch(name):
        return generate("social" if match[1] == "social" else "implicit", float(match[2]) / 100)
    if name not in SOURCES:
        raise DataError(
            f"There is no data set {name!r}. Use {', '.join(SOURCES)}, or a generated one with "
            "its bias in percent, such as generated_social25 or generated_implicit45."
        )
    source = SOURCES[name]
    for path in sorted(folder.rglob(source.file)) if folder else ():
        table = read_table(path).drop(columns="index", errors="ignore")
        # Several preparations of one set go by the same file name, and differ in their labels.
        if source.label in table:
            table = _prepare_acs(table) if name == "acs2017" else table
            return from_table(name, table, source.label, source.sensitive, source.favorable)
    stand_in = f"generated_{name}"
    return load(stand_in, None) if GENERATED.fullmatch(stand_in) else None


def _prepare_acs(tracts: pd.DataFrame) -> pd.DataFrame:
    """The paper's steps, from section 4.1.1."""
    counts = ["Men", "Women", "VotingAgeCitizen", "Employed"]
    if missing := {*counts, "TotalPop", "Black"}.difference(tracts):
        raise DataError(f"The ACS file lacks {', '.join(sorted(missing))}. Give it as published.")
    tracts = tracts.dropna()
    return tracts.assign(
        **{name: tracts[name] / tracts["TotalPop"] for name in counts},
        race=(tracts["Black"] >= ACS_BLACK_PERCENT).astype(int),
        IncomePerCap=tracts["IncomePerCap"] >= ACS_INCOME,
    ).drop(columns=list(ACS_LEFT_OUT), errors="ignore")
