"""The members of a pool that are ready before training: the user's fitted models."""

from typing import Any

import pandas as pd

from falcc_db.errors import OptionError
from falcc_db.schema.label import Label
from falcc_db.schema.reading import find_name, kind_of, numbers_of
from falcc_db.training.data.intake import Table, resolve_names
from falcc_db.training.options import Options, estimator_name
from falcc_exporters.checking import checked_export
from falcc_exporters.export import input_columns
from falcc_exporters.preprocessing import steps_of
from falcc_exporters.scorer import Scorer


def fitted_scorer(estimator: Any, table: Table, options: Options) -> Scorer:
    """Export a fitted model, as a score that rises towards the label's second value."""
    names = _input_names(estimator, table, options)
    rows = pd.DataFrame({name: _plain(table.frame[find_name(name, table.frame)]) for name in names})
    try:
        scorer = checked_export(estimator, rows)
    except (ValueError, TypeError, KeyError) as error:
        raise OptionError(
            f"The fitted {estimator_name(estimator)} cannot be used on these rows: {error}"
        ) from error
    return _facing_label(scorer, estimator, table.label)


def _input_names(estimator: Any, table: Table, options: Options) -> list[str]:
    """A model that was fitted on an array reads all columns in order, or all the ordinary ones."""
    names = table.names(options.exclude)
    sensitive = resolve_names(options.sensitive, list(table.frame))
    ordinary = [name for name in names if name not in sensitive]
    lacks_sensitive = steps_of(estimator)[0].n_features_in_ == len(ordinary)
    return input_columns(estimator, names) or (ordinary if lacks_sensitive else names)


def _plain(values: pd.Series) -> pd.Series:
    """Turn numbers and booleans of any type into float64, which is how a model reads them."""
    is_numeric = kind_of(values) in ("number", "boolean") and values.dtype != "category"
    plain = pd.Series(numbers_of(values, "number")) if is_numeric else values
    return plain.reset_index(drop=True)


def _facing_label(scorer: Scorer, estimator: Any, label: Label) -> Scorer:
    """A scorer speaks for its estimator's second class, which must be the label's second value."""
    classes = estimator.classes_.tolist()
    try:
        order = [label.index_of(value) for value in classes]
    except OptionError:
        raise OptionError(
            f"{estimator_name(estimator)} was fitted on the classes {classes}, but the label has "
            f"{list(label.values)}. Give the label as it was then."
        ) from None
    return scorer if order == [0, 1] else scorer.negated()
