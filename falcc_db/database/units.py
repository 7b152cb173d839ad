"""Stop a batch in which a column has changed its unit, such as monthly income for yearly.

Such values are often within the range of training, so no row's status shows them. How far the
column has drifted does not tell either, since the batch of one product or group drifts as far. But
a change of unit keeps the column's shape, so that one factor puts it back where training saw it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from falcc_db.compiler.counts import bin_sql
from falcc_db.compiler.inputs import ROW, Inputs
from falcc_db.engines.engine import Engine
from falcc_db.errors import DataError
from falcc_db.model.baseline import Distribution
from falcc_db.model.model import Model
from falcc_db.schema.columns import Column, ascii_lower
from falcc_exporters.arrays import Floats

LOOKED_AT, FEWEST_VALUES, FEWEST_EDGES = 5_000, 50, 2
SURE_FACTOR, LEAST_FACTOR, FAR = 10, 4, 0.6
"""The real parts of a widely spread amount differ by large factors. So a factor under the first of
these counts only if the batch is far, which is measured as the largest gap in cumulative shares."""
BETTER = 4
"""The factor must bring the column this many times closer to training."""
MOST_CATEGORIES = 20
"""A number with no more values than this in a batch may be the code of a product or a branch."""
FACTORS = 10 ** np.linspace(-7, 7, 2801)


def require_same_units(engine: Engine, source: str, model: Model, where: str = "TRUE") -> None:
    """Raise an error that names each such column, in the rows of the table `source` that count."""
    stored = {each.column: each for each in model.baseline.columns} if model.baseline else {}
    kinds = {ascii_lower(found.name): found.kind for found in engine.readable(source)}
    # A column that is absent or of another kind is left to scoring, which says so.
    read = [
        c for c in model.columns if c.name in stored and kinds.get(ascii_lower(c.name)) == c.kind
    ]
    amounts = [c for c in read if c.kind == "number" and not c.sensitive]
    if not amounts:
        return
    inputs, others = Inputs(engine.dialect), [c for c in read if c.kind != "date"]
    values = [*map(inputs.raw, amounts), *(bin_sql(c, stored[c.name], inputs) for c in others)]
    names = ", ".join(inputs.reference(column.name) for column in read)
    numbered = f"{engine.row_number} AS falcc__position"
    rows = f"SELECT {names}, {numbered} FROM {source} AS {ROW} WHERE {where}"
    batch = _sample(engine, rows, values).items()
    # The amounts come first, and the bins follow.
    given = {c.name: each for c, (_, each) in zip(amounts, batch, strict=False)}
    parts = {
        c.name: _part(bins, stored[c.name].shares)
        for c, (_, bins) in zip(others, batch, strict=True)
        if c.name not in given or given[c.name].nunique() <= MOST_CATEGORIES
    }
    factors = {}
    for column in amounts:
        part = min((each for name, each in parts.items() if name != column.name), default=1.0)
        factors[column.name] = _factor(column, stored[column.name], given[column.name], part)
    moved = [f"{name!r} is {_times(factor)}" for name, factor in factors.items() if factor]
    if moved:
        raise DataError(
            f"Nothing was decided, because the column {', and '.join(moved)}. Check its unit. If "
            "the values are right, give allow_drift=True or --allow-drift."
        )


def _times(factor: float) -> str:
    size = float(f"{max(factor, 1 / factor):.2g}")
    return f"about {size:,.0f} times {'smaller' if factor > 1 else 'larger'} than in training"


def _sample(engine: Engine, rows: str, values: Sequence[str]) -> pd.DataFrame:
    """It takes one pass. The first rows would not do, since a batch may be sorted."""
    random_key = engine.seeded_fraction("falcc__position", 0)
    drawn = f"SELECT * FROM ({rows}) AS {ROW} ORDER BY {random_key} ASC LIMIT {LOOKED_AT}"
    items = ", ".join(f"{sql} AS falcc__{number}" for number, sql in enumerate(values))
    return engine.frame(f"SELECT {items} FROM ({drawn}) AS {ROW}").astype(float)


def _part(bins: pd.Series, shares: Sequence[float]) -> float:
    """The largest part of the training rows that could be spread over the bins as these are."""
    now = bins.value_counts(normalize=True)
    return min((shares[int(n)] / share for n, share in now.items() if share > 0.2), default=1.0)


def _factor(column: Column, stored: Distribution, given: pd.Series, part: float) -> float | None:
    """The factor that puts the values back, if they need one.

    To judge by its categories, the batch is at most a `part` of the people whom training saw.
    """
    edges, shares = np.array(stored.edges), np.array(stored.shares[:-1])
    values = given[np.isfinite(given) & ~given.isin(column.codes)].to_numpy()
    shares[:-1][np.isin(edges, column.codes)] = 0
    if 0 in edges:
        # No unit changes a zero, and many zeros would drown the amounts.
        values, shares[:-1][edges <= 0] = values[values > 0], 0
    below = np.cumsum(shares)[:-1] / (shares.sum() or 1)
    is_informative = (shares[:-1] > 0) & (below < 1)
    if len(values) < FEWEST_VALUES or is_informative.sum() < FEWEST_EDGES:
        return None
    if _part(pd.Series(np.searchsorted(edges, values)), list(shares / shares.sum())) >= part / 2:
        return None
    edges, below, values = edges[is_informative], below[is_informative], np.sort(values)

    def distances(factors: Floats) -> Floats:
        now = np.searchsorted(values, edges / factors[:, None], side="right") / len(values)
        return np.abs(now - below).max(axis=1)

    found, (as_given,) = distances(FACTORS), distances(np.ones(1))
    factor = float(np.median(FACTORS[found == found.min()]))
    is_far = max(factor, 1 / factor) >= (LEAST_FACTOR if as_given >= FAR else SURE_FACTOR)
    return factor if is_far and found.min() * BETTER <= as_given else None
