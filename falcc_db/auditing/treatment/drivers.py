"""Split a gap among the controls, and say how strongly each of them reveals the group."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from falcc_db.auditing.treatment.additive import ROWS_PER_LEVEL
from falcc_db.auditing.treatment.cohort import Cohort
from falcc_db.metrics import auc
from falcc_exporters.arrays import Floats, Indices, Mask

BINS = 10


def drivers(
    attribute: str, people: Cohort, explained: Mapping[tuple[str, str], float]
) -> Iterator[tuple[str, str, str, float, float]]:
    """For each group and control, yield its part of the gap and how strongly it reveals the group.

    A control's part is the difference between the two groups' means of what it has `added` in a
    linear regression, as in the decomposition of Oaxaca and Blinder. `explained` is what the parts
    of each group must add up to, or NaN. What controls explain only together is shared by size.
    """
    weights = people.weights_within
    ways = [_ways_to_part(values) for _, values in people.controls.items()]
    in_reference = people.of(people.reference)
    for group in people.compared:
        sides = [weights * people.of(group), weights * in_reference]
        parts = people.added @ (sides[0] / sides[0].sum() - sides[1] / sides[1].sum())
        if not np.isnan(total := explained[attribute, group]) and parts.any():
            parts += (total - parts.sum()) * np.abs(parts) / np.abs(parts).sum()
        for name, part, each in zip(people.controls, parts, ways, strict=True):
            yield attribute, group, name, part, max(_reveals(cells, *sides) for cells in each)


def _ways_to_part(values: pd.Series) -> list[Indices]:
    """Numbers are tried in tenths and, if they may be codes, one by one."""
    ways = [] if values.dtype.kind != "f" else [np.ceil(values.rank(pct=True) * BINS)]
    if not ways or values.nunique() <= len(values) / ROWS_PER_LEVEL:
        ways.append(values)
    return [pd.factorize(each, use_na_sentinel=False)[0] for each in ways]


def _reveals(cells: Indices, of_group: Floats, of_reference: Floats) -> float:
    """This is twice the AUC less 1. The cells are ranked on one half, and judged on the other."""
    half: Mask = np.random.default_rng(0).random(len(cells)) < 0.5
    sums = [
        [np.bincount(cells, side * chosen) for side in (of_group, of_reference)]
        for chosen in (half, ~half)
    ]
    usual, leads = of_group.sum() / (of_group.sum() + of_reference.sum()), []
    for (own, others), (judged, beside) in (sums, sums[::-1]):
        ranks = np.unique((own + 2 * usual) / (own + others + 2), return_inverse=True)[1]
        leads.append(2 * auc(np.bincount(ranks, judged), np.bincount(ranks, beside)) - 1)
    return max(float(np.nan_to_num(leads).mean()), 0.0)
