"""The members of a pool that are ready before training: fitted models, and columns of scores."""

from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import rankdata

from falcc_db.errors import DataError, OptionError
from falcc_db.schema.columns import LARGEST
from falcc_db.schema.reading import find_name, kind_of, numbers_of
from falcc_db.training.data.intake import Table, resolve_names
from falcc_db.training.options import Options, PoolName
from falcc_db.training.pools.reference import fit_logistic
from falcc_exporters.arrays import Floats, Mask
from falcc_exporters.boosters import as_classifier, load_classifier
from falcc_exporters.export import input_columns
from falcc_exporters.preprocessing import steps_of
from falcc_exporters.scorer import Scorer, Term
from falcc_exporters.wrappers import export_wrapped, models_in

FARTHEST_FILL = 4.0
"""A missing score is read as at most this many standard deviations from the mean score."""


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


def column_scorer(name: str, table: Table, options: Options) -> Scorer:
    """Read a column as a score in its own units, turned to rise towards the label's second value.

    A missing score counts as the score whose holders fare as those without a score do.
    """
    if name in resolve_names(options.sensitive, list(table.frame)):
        raise OptionError(f"The column {name!r} is sensitive, so it cannot be the pool's score.")
    if table.facts.kinds.get(name, kind_of(table.frame[name])) not in ("number", "boolean"):
        raise OptionError(f"The pool's score {name!r} must hold numbers. Convert it to numbers.")
    scores = numbers_of(table.frame[name], "number")
    known = _labelled(table) & (np.abs(scores) <= LARGEST)
    if len(np.unique(scores[known])) < 2:
        raise OptionError(f"The pool's score {name!r} is the same for everyone. Name another.")
    sign = 1.0 if _rises(scores, table) else -1.0
    return Scorer.of([], [Term(name, sign, fill=_fill(scores, known, table))])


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
        rises = _rises(scorer.score(rows), table)
    return scorer if rises else scorer.negated()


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


def _labelled(table: Table) -> Mask:
    return (table.outcomes >= 0) & (table.weights > 0)


def _rises(scores: Floats, table: Table) -> bool:
    """Whether the label's second value goes with higher scores. Ranks keep outliers from ruling."""
    known = _labelled(table) & ~np.isnan(scores)
    ranks, outcomes = rankdata(scores[known]), table.outcomes[known]
    return bool(np.cov(ranks, outcomes, aweights=table.weights[known])[0, 1] >= 0)


def _fill(scores: Floats, known: Mask, table: Table) -> float:
    """Find the score at which a logistic curve gives the outcome rate of the rows without one."""
    missing = _labelled(table) & np.isnan(scores)
    centre, spread = scores[known].mean(), scores[known].std()
    if not missing.any():
        return float(centre)
    outcomes, weights = table.outcomes.astype(float), table.weights / table.weights.mean()
    standard = ((scores[known] - centre) / spread)[:, None]
    shift, slope = fit_logistic(standard, outcomes[known], weights[known], ridge=1.0)
    # One imagined person with the usual outcome keeps the rate of a few people away from 0 and 1.
    rate = (weights[missing] @ outcomes[missing] + expit(shift)) / (weights[missing].sum() + 1)
    distance = (logit(rate) - shift) / slope if slope else 0.0
    return float(centre + spread * np.clip(distance, -FARTHEST_FILL, FARTHEST_FILL))
