"""Recognise identifiers, from which a model could only learn who a person is."""

from functools import partial

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.profile.given import RowFacts
from falcc_db.profile.names import names_identifier
from falcc_db.profile.people import are_addresses, first_rows
from falcc_db.schema.reading import holds_durations, kind_of, numbers_of
from falcc_exporters.arrays import Floats, Indices, Mask

IDENTIFIER = "an identifier"
NEARLY_ALL = 0.9
NEIGHBOURS, MOST_STRETCHES = 20, 2_000
BY_CHANCE = 1e-4
STRAY_REPEATS = 3
UNRELATED = 0.005


def is_identifier(
    series: pd.Series, rows: RowFacts, *, tells_people_apart: bool, is_sorted: bool
) -> bool:
    """`tells_people_apart` says that the rows were found to be people by this very column."""
    name, kind = str(series.name), kind_of(series)
    if tells_people_apart and (kind == "text" or names_identifier(name)):
        return True
    if kind == "text":
        return are_addresses(series) or (
            names_identifier(name) and series.nunique() > max(limits.MIN_ROWS, series.count() / 2)
        )
    if kind != "number" or holds_durations(series):
        return False
    numbers, one_each = numbers_of(series, "number"), first_rows(rows.person_of)
    are_handed_out = partial(_are_handed_out, name, is_sorted=is_sorted)
    return are_handed_out(numbers) or (
        not one_each.all()
        and (
            are_handed_out(numbers[one_each], hides_repeats=tells_people_apart)
            or _only_tells_who(numbers, one_each, rows.outcomes)
        )
    )


def _only_tells_who(numbers: Floats, one_each: Mask, outcomes: Indices) -> bool:
    """Tell whether each person keeps a whole number of their own, whose size says nothing.

    An income that a person keeps from row to row has the same look, but bears on the outcome.
    """
    from scipy.stats import chi2_contingency, spearmanr  # Scoring does not wait for SciPy.

    known = np.isfinite(numbers) & (outcomes >= 0)
    own, fared, distinct = (
        numbers[known & one_each],
        outcomes[known & one_each],
        set(numbers[known]),
    )
    if len(own) < limits.MIN_ROWS or np.any(own != np.floor(own)) or np.ptp(fared) == 0:
        return False
    # Where few people have several rows, amounts that vary from row to row would pass this too.
    is_kept = len(distinct) <= len(own) < NEARLY_ALL * known.sum()
    if not is_kept or len(distinct) < NEARLY_ALL * len(own):
        return False
    by_fifth = pd.crosstab(pd.qcut(own, 5, labels=False, duplicates="drop"), fared)
    return bool(min(spearmanr(own, fared).pvalue, chi2_contingency(by_fifth).pvalue) > UNRELATED)


def _are_handed_out(
    name: str, numbers: Floats, *, is_sorted: bool, hides_repeats: bool = False
) -> bool:
    """Tell whether whole numbers, in the order of their rows, were handed out rather than measured.

    `hides_repeats` says that people were told apart by these very numbers, so that strangers with
    the same number may have been taken for one person.
    """
    from scipy.stats import poisson  # Scoring does not wait for SciPy.

    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < limits.MIN_ROWS or np.any(numbers != np.floor(numbers)):
        return False
    distinct = np.unique(numbers)
    if names_identifier(name) and len(distinct) > len(numbers) / 2:
        return True
    if len(distinct) < NEARLY_ALL * len(numbers):
        return False
    if 100 * np.ptp(distinct) < distinct[0]:
        # All begin with the same digits, such as a year.
        return True
    spacings = _spacings(distinct)
    # Amounts that were packed as densely as these would coincide about this often.
    expected = len(distinct) * np.mean(1 / spacings) / 2
    repeats = len(numbers) - len(distinct)
    if repeats > STRAY_REPEATS + expected / 4:
        return False
    # Amounts thin out towards their ends.
    close, wide = np.quantile(spacings, [0.1, 0.9])
    is_even = wide < 2.5 * close
    if poisson.cdf(repeats, expected) < BY_CHANCE and (is_even or not hides_repeats):
        return True
    rises = np.mean(np.diff(numbers) > 0)
    is_in_turn = not is_sorted and max(rises, 1 - rises) >= NEARLY_ALL
    return bool(is_in_turn and len(spacings) >= 5 and is_even)


def _spacings(distinct: Floats) -> Floats:
    """Give the mean distance between neighbours in each stretch of the values, counted in steps."""
    distances = np.minimum(np.diff(distinct), 2.0**53)
    # The largest distances may be the jumps from one year's prefix to the next.
    usual = distances[distances <= np.quantile(distances, NEARLY_ALL)]
    step = np.gcd.reduce(usual.astype(np.int64))
    stretches = np.array_split(distances, np.clip(len(distances) // NEIGHBOURS, 1, MOST_STRETCHES))
    return np.array([max(1.0, stretch.mean() / step) for stretch in stretches])
