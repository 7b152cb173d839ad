"""Find which rows belong to the same person, and count the people among some rows."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from falcc_db import limits
from falcc_db.profile.names import names_identifier
from falcc_db.schema.reading import kind_of
from falcc_exporters.arrays import Floats, Indices, Mask

AGREEMENT = 0.8
"""The rows of one person must agree this far along the way from chance to certainty."""
BY_CHANCE = 1e-4
USUAL_ROWS = 30
"""A column with more rows than this for each value needs more evidence that they are people."""
PLACEHOLDER_SIZE = 10
"""A value with this many times the usual number of rows may be a word such as "unknown"."""
MOST_MIXED = 0.01
LOOKED_AT = 200
_ADDRESS = re.compile(r"\s*[^@\s]+@[^@\s]+\s*")


def count_people(person_of: Indices, bins: Indices | Mask, count: int) -> Indices:
    """Count the different people who have a row in each of `count` bins."""
    pairs = pd.unique(person_of.astype(np.int64) * count + bins)
    return np.bincount(pairs % count, minlength=count)


def first_rows(person_of: Indices) -> Mask:
    """Mark one row of each person."""
    return ~pd.Series(person_of).duplicated().to_numpy()


def numbered_people(identifiers: pd.Series) -> Indices:
    """Give a number for each person. A row with no identifier is a person of its own."""
    codes = pd.factorize(identifiers)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def are_addresses(series: pd.Series) -> bool:
    """Tell whether a column holds email addresses."""
    some = [_ADDRESS.fullmatch(str(value)) for value in series.dropna().head(LOOKED_AT)]
    return 2 * sum(map(bool, some)) > len(some)


def is_sure(series: pd.Series, person_of: Indices, groups: Indices) -> bool:
    """One person is in one group. The id of a branch or a district may only mostly tell it."""
    is_mixed = pd.Series(groups).groupby(person_of).nunique() > 1
    return is_plain_identifier(series) and bool(is_mixed.mean() <= MOST_MIXED)


def is_plain_identifier(series: pd.Series) -> bool:
    return names_identifier(str(series.name)) or are_addresses(series)


def infer_people(
    candidates: Mapping[str, pd.Series], groups: Indices, outcomes: Indices
) -> tuple[str | None, Indices]:
    """Give the column that tells people apart, if rows repeat people, and each row's person.

    Such a column has many repeated values, and rows with the same value are in the same sensitive
    group far more often than chance explains. Of several, an amount is the last choice, since
    strangers may share one, and otherwise the column with the fewest people is the safest.
    """
    tried = {name: _people_by(each, groups, outcomes) for name, each in candidates.items()}
    found = {name: person_of for name, person_of in tried.items() if person_of is not None}

    def rank(name: str) -> tuple[bool, int]:
        may_be_amount = kind_of(candidates[name]) != "text" and not names_identifier(name)
        return may_be_amount, len(pd.unique(found[name]))

    best = min(found, key=rank, default=None)
    return best, np.arange(len(groups)) if best is None else found[best]


def _people_by(series: pd.Series, groups: Indices, outcomes: Indices) -> Indices | None:
    kind = kind_of(series)
    if kind not in ("text", "number", "date"):
        return None
    codes, values = pd.factorize(series)
    rows = np.flatnonzero(codes >= 0)
    sizes = np.bincount(codes[rows])
    is_plain = is_plain_identifier(series)
    # A few strangers may well share an amount or a job, and then a group too.
    is_unique = kind == "text" and len(values) > AGREEMENT * len(rows)
    fewest = 1 if is_plain or is_unique else limits.MIN_PEOPLE
    if len(values) < limits.MIN_ROWS or np.sum(sizes > 1) < fewest:
        return None
    first = rows[first_rows(codes[rows])]
    strangers = np.bincount(codes[rows], groups[rows] != groups[first[codes[rows]]])
    is_placeholder = (strangers > 0) & (sizes > PLACEHOLDER_SIZE * np.median(sizes[sizes > 1]))
    later = rows[(rows != first[codes[rows]]) & ~is_placeholder[codes[rows]]]
    pairs = later, first[codes[later]]
    if not len(later) or not _agree(groups, *pairs):
        return None
    if not is_plain:
        # A job title may give away a person's sex, and an age gives away the band of age.
        if sizes.mean() > USUAL_ROWS and not _agree(outcomes, *pairs):
            return None
        if kind != "text":
            rising = first[np.argsort(np.asarray(values))]
            if _agree(groups, rising[:-1], rising[1:], strength=0.5):
                return None
            # Two people may have the same amount, and their groups can show that.
            codes = np.where(codes < 0, -1, codes * (groups.max() + 1) + groups)
            is_placeholder = is_placeholder.repeat(groups.max() + 1)
    return numbered_people(pd.Series(codes).mask((codes < 0) | is_placeholder[codes]))


def _agree(traits: Indices, these: Indices, those: Indices, strength: float = AGREEMENT) -> bool:
    """Tell whether the paired rows nearly always share a trait, which strangers would not."""
    from scipy.stats import binom  # Scoring does not wait for SciPy.

    shares: Floats = np.bincount(traits - traits.min()) / len(traits)
    same = traits[these] == traits[those]
    chance = float(shares[traits[those] - traits.min()].mean())
    is_strong = same.mean() >= chance + strength * (1 - chance)
    return bool(is_strong and binom.sf(same.sum() - 1, len(same), chance) < BY_CHANCE)
