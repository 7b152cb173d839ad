"""Find what the entries of the option `pool` name, and export the models that come fitted."""

from pathlib import Path
from typing import Any, get_args

import pandas as pd

from falcc_db.errors import DataError, OptionError
from falcc_db.schema.reading import find_name, kind_of, numbers_of
from falcc_db.training.data.roles import resolve_names
from falcc_db.training.data.table import Table
from falcc_db.training.options import Options, PoolName
from falcc_db.training.pools.score_column import rises_with
from falcc_exporters.boosters import as_classifier, load_classifier
from falcc_exporters.export import input_columns
from falcc_exporters.preprocessing import steps_of
from falcc_exporters.scorer import Scorer
from falcc_exporters.wrappers import export_wrapped, models_in


def resolve(member: Any, table: Table) -> Any:
    """Turn an entry of the option `pool` into an estimator, or into the name of a column."""
    if not isinstance(member, str | Path):
        return as_classifier(member)
    try:
        return find_name(str(member), table.frame)
    except DataError as error:
        if Path(member).is_file():
            return load_classifier(Path(member))
        raise OptionError(
            f"The pool's {str(member)!r} is neither a column, nor a saved booster's file, "
            f"nor one of the pools {', '.join(get_args(PoolName))}, which stand alone. {error}"
        ) from None


def fitted_scorer(estimator: Any, name: str, table: Table, options: Options) -> Scorer:
    """Export a fitted model, as a score that rises towards the label's second value."""
    names = _input_names(models_in(estimator)[0], table, options)
    rows = pd.DataFrame({each: _plain(table.frame[find_name(each, table.frame)]) for each in names})
    try:
        scorer = export_wrapped(estimator, rows)
    except (ValueError, TypeError, KeyError) as error:
        raise OptionError(f"The fitted {name} cannot be used on these rows: {error}") from error
    classes = estimator.classes_.tolist()
    try:
        rises = [table.label.index_of(value) for value in classes] == [0, 1]
    except OptionError:
        if classes != [0, 1]:
            raise OptionError(
                f"{name} was fitted on the classes {classes}, but the label has "
                f"{list(table.label.values)}. Give the label as it was then."
            ) from None
        # Boosters know only 0 and 1, so the rows must tell which of the label's values is 1.
        known = (table.outcomes >= 0) & (table.weights > 0)
        outcomes = table.outcomes[known].astype(float)
        rises = rises_with(scorer.score(rows[known]), outcomes, table.weights[known])
    return scorer if rises else scorer.negated()


def _input_names(estimator: Any, table: Table, options: Options) -> list[str]:
    """A model that was fitted on an array reads all columns in order, or all the ordinary ones."""
    excluded = resolve_names(options.exclude, list(table.frame))
    names = [name for name in table.frame if name not in excluded]
    sensitive = resolve_names(options.sensitive, list(table.frame))
    ordinary = [name for name in names if name not in sensitive]
    lacks_sensitive = steps_of(estimator)[0].n_features_in_ == len(ordinary)
    return input_columns(estimator, names) or (ordinary if lacks_sensitive else names)


def _plain(values: pd.Series) -> pd.Series:
    """Turn numbers and booleans of any type into float64, which is how a model reads them."""
    is_numeric = kind_of(values) in ("number", "boolean") and values.dtype != "category"
    plain = pd.Series(numbers_of(values, "number")) if is_numeric else values
    return plain.reset_index(drop=True)
