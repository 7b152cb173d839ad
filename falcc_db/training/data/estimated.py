"""Give training a group for each person, where only the probabilities of the groups are known.

A group drawn from the probabilities alone would be less tied to a person's columns than the true
one is, so training would see only part of the disparity. The probabilities are therefore updated by
Bayes' rule with what the columns and the label say, and the group is drawn from the result. Groups
and columns then go together as they truly do, and the rest of training needs no change.

Like the audit, this assumes that name and address bear on the columns only through the group.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import optimize, special

from falcc_db.errors import DataError
from falcc_db.schema.columns import Column
from falcc_db.schema.probabilities import NEGLIGIBLE, REST, has_rest
from falcc_db.schema.reading import Fault, Rows, find_name, kind_of, numbers_of
from falcc_db.training.data.table import Table
from falcc_exporters.arrays import Floats, Indices

FITTED_CELLS = 1_000_000
CATEGORIES_PER_COLUMN = 16
RIDGE = 2.0
NOTE = (
    "Each person's {attribute} was drawn from its probabilities, given the other columns. So the "
    "figures by {attribute} are estimates, and the model never reads it."
)


def with_drawn_groups(
    table: Table,
    rows: Rows,
    estimated: Mapping[str, Mapping[str, str]],
    person_of: Indices,
    seed: int,
) -> tuple[tuple[Column, ...], Rows]:
    """Give a sensitive column for each estimated attribute, and the rows with those columns."""
    random, columns = np.random.default_rng(seed), []
    values, faults = rows.values.copy(deep=False), dict(rows.faults)
    for attribute, names in estimated.items():
        groups, prior = _probabilities(table.frame, attribute, names)
        is_known = prior.sum(axis=1) > 0
        most = FITTED_CELLS // len(rows.values.columns)
        fitted = random.permutation(np.flatnonzero(is_known & table.counted))[:most]
        chances = _posterior(prior, rows.values, table, fitted)
        draws = random.random(person_of.max() + 1)[person_of, None]
        drawn = (draws > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
        column = Column(attribute, "text", categories=tuple(groups), sensitive=True)
        codes = np.where(is_known, drawn, len(groups))
        values[attribute] = pd.Categorical.from_codes(codes, [*groups, column.other])
        faults[attribute] = np.where(is_known, Fault.NONE, Fault.MISSING).astype(np.int8)
        columns.append(column)
    return tuple(columns), Rows(values, faults)


def _probabilities(
    frame: pd.DataFrame, attribute: str, names: Mapping[str, str]
) -> tuple[list[str], Floats]:
    """Give the groups, and a row of probabilities for each person.

    It is all 0 where one is missing.
    """
    given = [frame[find_name(name, frame.columns)] for name in names.values()]
    for series in given:
        if kind_of(series) not in ("number", "boolean"):
            raise DataError(f"The probability {series.name!r} must hold numbers.")
    groups, chances = list(names), np.column_stack([numbers_of(each, "number") for each in given])
    sums = chances.sum(axis=1, keepdims=True)
    complete = chances[~np.isnan(sums[:, 0])]
    totals = complete.sum(axis=1).tolist()
    if has_rest(
        attribute, [complete.min(initial=0)], min(totals, default=None), max(totals, default=None)
    ):
        groups, chances = [*groups, REST], np.hstack([chances, np.maximum(1 - sums, 0)])
    return groups, np.nan_to_num(
        chances / np.maximum(chances.sum(axis=1, keepdims=True), NEGLIGIBLE)
    )


def _posterior(prior: Floats, values: pd.DataFrame, table: Table, fitted: Indices) -> Floats:
    """Fit a multinomial logit of the group on the columns and the label, and apply Bayes' rule.

    No group is ever seen, so the fit maximises the likelihood of the probabilities themselves.
    """
    weights = table.headcounts[fitted] / table.headcounts[fitted].mean()
    shares = np.average(prior[fitted], axis=0, weights=weights) + NEGLIGIBLE
    evidence = np.log(prior / shares + NEGLIGIBLE)
    design = np.column_stack([term[fitted] for term in _terms(values, table.outcomes)])

    def loss_and_slopes(flat: Floats) -> tuple[float, Floats]:
        slopes = flat.reshape(design.shape[1], -1)
        alone = special.log_softmax(np.log(shares) + design @ slopes, axis=1)
        both = alone + evidence[fitted]
        misses = weights[:, None] * (np.exp(alone) - special.softmax(both, axis=1))
        loss = RIDGE / 2 * flat @ flat - weights @ special.logsumexp(both, axis=1)
        return loss, (design.T @ misses).ravel() + RIDGE * flat

    start = np.zeros(design.shape[1] * len(shares))
    found = optimize.minimize(loss_and_slopes, start, jac=True, method="L-BFGS-B", tol=1e-7).x
    pairs = zip(_terms(values, table.outcomes), found.reshape(-1, len(shares)), strict=True)
    logits = sum(term[:, None] * slopes for term, slopes in pairs)
    return special.softmax(np.log(shares) + evidence + logits, axis=1)


def _terms(values: pd.DataFrame, outcomes: Indices) -> Iterator[Floats]:
    """Give each column's terms, alone and with the label, since bias can differ by place."""
    label = np.where(outcomes < 0, 0, outcomes - 0.5)
    yield from (np.ones(len(values)), label)
    for _, series in values.items():
        for term in _column_terms(series):
            yield from (term - term.mean(), (term - term.mean()) * label)


def _column_terms(series: pd.Series) -> Sequence[Floats]:
    missing = [series.isna().to_numpy(float)] if series.hasnans else []
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        listed = range(min(CATEGORIES_PER_COLUMN, len(series.cat.categories)))
        return [*missing, *((codes == code).astype(float) for code in listed)]
    # Ranks on a normal scale suit skewed amounts, and give a wild value no pull.
    normal = np.nan_to_num(special.ndtri((series.rank().to_numpy() - 0.5) / series.count()))
    return [*missing, normal, np.abs(normal)]
