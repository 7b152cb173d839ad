"""The rule by which a gap between two groups' rates fails, in audits and in training alike.

A gap fails if it is beyond chance and large. It is large if the ratio of the favourable rates is
below the threshold, or if the bad outcome is at least twice as common and a point higher.
"""

from functools import cache

import duckdb
import numpy as np
import pandas as pd

from falcc_db.errors import OptionError
from falcc_exporters.arrays import Floats, Mask
from falcc_sql import fill

SMALL_SHARE = 0.02
"""A group with less than this share of the people is no default reference, as in Local Law 144."""


@cache
def _calculator() -> duckdb.DuckDBPyConnection:
    """Starting a database takes as long as a small audit's query, so all audits share this one."""
    return duckdb.connect(config={"threads": 1})


def in_memory(sql: str, **frames: pd.DataFrame) -> pd.DataFrame:
    """Run DuckDB's SQL on frames of counts, whichever engine they came from."""
    with _calculator().cursor() as memory:
        for name, frame in frames.items():
            memory.register(name, frame)
        try:
            return memory.execute(sql).df()
        except duckdb.InvalidInputException as error:
            raise OptionError(str(error).removeprefix("Invalid Input Error: ")) from None


def impact_sql(groups: str, threshold: str) -> str:
    """`groups` names a table of groups, each with the `risk` that one of its tests may take."""
    return fill("impact.sql", groups=groups, threshold=threshold)


def may_be_reference(people: Floats) -> Mask:
    return people >= min(SMALL_SHARE * people.sum(), people.max(initial=0))


def failing(
    rates: Floats, people: Floats, threshold: float, confidence: float, reference: int | None = None
) -> Mask:
    """Tell which groups fail against the reference, or else against any that is large enough."""
    numbers = np.arange(len(rates))
    groups = pd.DataFrame({"comparison": 0, "group_key": numbers, "rate": rates, "n": people})
    groups = groups.assign(
        may_be_reference=may_be_reference(people) if reference is None else numbers == reference,
        is_reference=False,
        risk=(1 - confidence) / pairs_among(len(rates), is_named=reference is not None),
    )
    tested = in_memory(impact_sql("listed", repr(float(threshold))), listed=groups)
    return np.isin(numbers, tested.group_key[tested.fails])


def pairs_among(groups: int, *, is_named: bool) -> int:
    """Count the comparisons to allow for. Unless the reference is named, any pair may be one."""
    return max(1, groups - 1 if is_named else groups * (groups - 1) // 2)
