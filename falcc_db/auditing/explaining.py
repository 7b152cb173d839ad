"""Reasons for rows that are in Python, not in a database."""

from typing import Any

import pandas as pd

from falcc_db.errors import OptionError
from falcc_db.model import reasons
from falcc_db.schema.reading import as_frame
from falcc_db.training.estimator import FalccClassifier


def explain(model: FalccClassifier, rows: Any, *, favorable: object = None) -> pd.DataFrame:
    """Each row's decision and up to four reasons if it is unfavourable, as `falcc_explain` gives.

    `favorable` is the label value that is good for the person, if training was not told.
    """
    if not isinstance(model, FalccClassifier):
        raise OptionError(
            "Give explain a fitted FalccClassifier and a data frame. "
            "For a table, query falcc_explain('table')."
        )
    return reasons.explain(model.model_, as_frame(rows), favorable)
