"""Tell a column that was written after a decision from a criterion that decides.

Both go closely with the decision. But a criterion varies among the approved and among the declined,
while a denial reason or an interest rate has one blank value for everyone on the other side.
"""

import numpy as np
import pandas as pd

from falcc_db.limits import MIN_PEOPLE
from falcc_db.profile.leaks import FILLED_SHARE, FILLED_SHARE_BESIDE_PLACEHOLDER, STRAY_SHARE
from falcc_db.profile.names import names_result
from falcc_db.profile.protected import crossed, levels_of, tells_a_class
from falcc_exporters.arrays import Floats, Indices

ODD_SHARE = 0.15
NEARLY_ALL = 0.9
"""A flag may be a knock-out rule, unless it is set for this share of those with some decision."""


def is_written_after(values: pd.Series, decisions: pd.Series, favoured: Floats) -> bool:
    """`decisions` may have more than two values, and `favoured` is 1 for the favourable ones."""
    if len(np.unique(favoured)) < 2:
        return False
    levels, kinds = levels_of(values, len(values)), pd.factorize(decisions)[0]
    counts, is_named = crossed(levels, kinds), names_result(str(values.name))
    is_good = np.bincount(kinds, favoured) > 0
    if any(
        _is_one_sided(counts[:, side], counts[:, ~side], is_named) for side in (is_good, ~is_good)
    ):
        return True
    is_relabelling = is_named or values.nunique() <= len(is_good)
    return is_relabelling and values.dtype.kind != "f" and tells_the_decision(values, favoured)


def _is_one_sided(own: Indices, others: Indices, is_named: bool) -> bool:
    """Both count the rows by level and decision, on one side and on the other."""
    blank = int(others.sum(axis=1).argmax())
    # A rare decision such as "purchased" may count as unfavourable, and have an interest rate.
    is_odd = 2 * others[blank] < others.sum(axis=0)
    if others[:, is_odd].sum() <= ODD_SHARE * others.sum():
        others = others[:, ~is_odd]
    filled, sizes = np.delete(own, blank, axis=0), own.sum(axis=0)
    shares = (filled.sum(axis=0) / sizes)[filled.sum(axis=0) >= MIN_PEOPLE]
    strays = 1 - others[blank].sum() / others.sum()
    if not len(shares) or others.sum() < MIN_PEOPLE or strays > STRAY_SHARE * shares.max():
        return False
    if blank == 0 or is_named:
        return bool(shares.max() >= FILLED_SHARE)
    is_flag = np.count_nonzero(filled.sum(axis=1)) == 1
    return bool(shares.max() >= (NEARLY_ALL if is_flag else FILLED_SHARE_BESIDE_PLACEHOLDER))


def tells_the_decision(values: pd.Series, favoured: Floats) -> bool:
    if len(np.unique(favoured)) < 2:
        return False
    counts = crossed(levels_of(values), favoured.astype(np.intp))
    return tells_a_class(counts, is_ordered=values.dtype.kind == "f")
