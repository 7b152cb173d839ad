"""Check the arguments of scikit-learn's `fit`, and gather them into one table."""

from typing import Any

import numpy as np
import pandas as pd

from falcc_db.errors import DataError
from falcc_db.profile.missing import without_marks
from falcc_db.schema.label import describe_label
from falcc_db.schema.reading import as_frame
from falcc_db.training.data.table import Table
from falcc_exporters.arrays import Floats


def as_table(rows: Any, labels: Any, weights: Any) -> Table:
    frame = as_frame(rows)
    if not len(frame):
        raise DataError("There are no rows to train on. Give a table of past decisions.")
    labels, weights = labels_and_weights(frame, labels, weights)
    # Beside one other value, a blank is the second outcome, as in a column of ticks.
    label, outcomes = describe_label(without_marks(labels) if labels.nunique() > 2 else labels)
    if labels.name in frame and frame[labels.name].reset_index(drop=True).equals(
        labels.reset_index(drop=True)
    ):
        raise DataError(f"X holds the label {labels.name!r} itself. Drop that column from X.")
    return Table(frame, label, outcomes, weights, np.ones(len(frame)))


def labels_and_weights(frame: pd.DataFrame, labels: Any, weights: Any) -> tuple[pd.Series, Floats]:
    """Give one label and one weight for each row. They are paired with the rows by position."""
    for name, values in {"y": labels, "sample_weight": weights}.items():
        if isinstance(values, pd.Series | pd.DataFrame) and _is_shuffled(frame.index, values.index):
            raise DataError(
                f"X and {name} have the same index labels in different orders, so their rows do "
                f"not match. Give {name}.loc[X.index], or {name}.to_numpy() if the order is right."
            )
    if hasattr(labels, "columns"):  # A table from pandas, Arrow, Polars or DuckDB.
        labels = as_frame(labels).squeeze(axis="columns")
    if np.shape(labels) not in ((len(frame),), (len(frame), 1)):
        raise DataError(f"y has the shape {np.shape(labels)}. Give one label for each row of X.")
    labels = pd.Series(np.ravel(labels) if np.ndim(labels) == 2 else labels)
    return labels, row_weights(weights, len(frame))


def row_weights(given: Any, count: int) -> Floats:
    weights = np.ones(count) if given is None else np.asarray(given, float)
    if weights.shape != (count,) or not np.all(np.isfinite(weights) & (weights >= 0)):
        raise DataError("sample_weight must hold one finite weight, 0 or more, for each row of X.")
    return weights


def _is_shuffled(first: pd.Index, second: pd.Index) -> bool:
    if len(first) != len(second) or first.nlevels != second.nlevels or first.equals(second):
        return False
    shared = first.isin(second).mean()
    # An index that was reset shares labels by chance. A fold of shuffled rows shares most of them.
    is_reset = any(index.equals(pd.RangeIndex(len(index))) for index in (first, second))
    return bool(shared == 1 or (shared > 0.5 and not is_reset))
