"""Read a file in Python just as the commands do."""

import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from falcc_db.errors import OptionError
from falcc_db.files.columns import as_table, for_scoring, for_training, with_others
from falcc_db.files.notation import Notation
from falcc_db.files.opening import opened
from falcc_db.options.declaring import takes

if TYPE_CHECKING:
    from falcc_db.training.estimator import FalccClassifier

progress = logging.getLogger("falcc_db")


@takes(Notation)
def read_file(
    path: str | os.PathLike[str],
    model: "FalccClassifier | None" = None,
    *,
    label: str | None = None,
    exclude: Sequence[str] | str = (),
    **notation: Any,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, JSON Lines or Parquet file, as `falcc-db predict` or `train` would.

    `path` is a file, which may be compressed, a folder of Parquet files, or a pattern. To score,
    give `model`: its columns get its names and types, and the others stay as they were written.
    To train, give `label`: each column gets the type that its cells have, but for `exclude`.
    """
    if (model is None) == (label is None):
        raise OptionError("Give read_file a fitted model to score with, or label=NAME to train on.")
    columns = model.model_.columns if model is not None else ()
    excluded = [exclude] if isinstance(exclude, str) else exclude
    wanted = [column.name for column in columns] if label is None else [label, *excluded]
    with opened(os.fspath(path), Notation.of(notation), wanted) as file:
        if label is None:
            readings = with_others(file, for_scoring(file, columns), file.names)
        else:
            readings = for_training(file, label, excluded)
        for note in file.notes:
            progress.info(note)
        return file.engine.frame(f"FROM {as_table(file, readings)}")
