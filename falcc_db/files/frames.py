"""The commands' way of reading a file, for use in Python."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from falcc_db.errors import OptionError
from falcc_db.files.loading import (
    for_scoring,
    for_training,
    loaded,
    open_table,
    private_engine,
    with_the_rest,
)
from falcc_db.files.notation import Notation

if TYPE_CHECKING:
    from falcc_db.training.estimator import FalccClassifier

progress = logging.getLogger("falcc_db")


def read_file(
    path: str | os.PathLike[str],
    model: "FalccClassifier | None" = None,
    *,
    label: str | None = None,
    exclude: Sequence[str] | str = (),
    **notation: Any,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, JSON Lines or Parquet file, as `falcc-db predict` or `train` would.

    Args:
        model: To score. Its columns get its names and types, and the rest stay as written.
        label: To train. Each column gets the type that its cells have.
        exclude: With `label`, the columns to leave as they were written.
        notation: encoding, sheet, decimal, percent, day_first, date_format, missing, literal,
            text and skip_footer, which are the commands' options of those names.
    """
    settled = Notation(**notation)
    if model is not None and label is None:
        columns = model.model_.columns
        file = open_table(Path(path), settled, [column.name for column in columns])
        typed = with_the_rest(file, for_scoring(file, columns))
    elif label is not None and model is None:
        excluded = [exclude] if isinstance(exclude, str) else exclude
        file = open_table(Path(path), settled, [label, *excluded])
        typed = for_training(file, label, excluded)
    else:
        raise OptionError("Give read_file a fitted model to score with, or label=NAME to train on.")
    for note in file.notes:
        progress.info(note)
    with private_engine() as engine, loaded(engine, "cells", file, typed):
        return engine.frame("FROM cells")
