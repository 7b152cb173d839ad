"""Check the arguments of scikit-learn's `fit`, and gather them into one table."""

from typing import Any

import numpy as np
import pandas as pd

from falcc_db.errors import DataError
from falcc_db.schema.label import describe_label
from falcc_db.schema.reading import as_frame
from falcc_db.training.data.intake import Table


def as_table(rows: Any, labels: Any, weights: Any) -> Table:
    frame = as_frame(rows)
    if not len(frame):
        raise DataError("There are no rows to train on. Give a table of past decisions.")
    if isinstance(labels, pd.DataFrame):
        labels = labels.squeeze(axis="columns")
    if np.shape(labels) not in ((len(frame),), (len(frame), 1)):
        raise DataError(f"y has the shape {np.shape(labels)}. Give one label for each row of X.")
    labels = pd.Series(np.ravel(labels) if np.ndim(labels) == 2 else labels)
    label, outcomes = describe_label(labels)
    if labels.name in frame and frame[labels.name].reset_index(drop=True).equals(
        labels.reset_index(drop=True)
    ):
        raise DataError(f"X holds the label {labels.name!r} itself. Drop that column from X.")
    weights = np.ones(len(frame)) if weights is None else np.asarray(weights, float)
    if weights.shape != (len(frame),) or not np.all(np.isfinite(weights) & (weights >= 0)):
        raise DataError("sample_weight must hold one finite weight, 0 or more, for each row of X.")
    return Table(frame, label, outcomes, weights, np.ones(len(frame)))
