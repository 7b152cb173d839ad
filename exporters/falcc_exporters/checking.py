"""Export an estimator, and compare the export with the estimator's own library on real rows.

The readers depend on how each library stores its models, and a new release can change that. This
comparison turns such a change into a refusal, where it would otherwise be a wrong model.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from falcc_exporters.arrays import Floats, Mask
from falcc_exporters.errors import ExportError
from falcc_exporters.export import export, input_columns
from falcc_exporters.preprocessing import checked_transformers, steps_of
from falcc_exporters.registry import checked_reader
from falcc_exporters.scorer import Scorer

COMPARED_ROWS = 2_000
MISSING_ROWS_PER_COLUMN = 20
# XGBoost adds its trees in 32 bits. This is well above what that loses.
ROUNDING = 1e-4
# scikit-learn's trees refuse any larger number.
LARGEST_INPUT = float(np.finfo(np.float32).max)


def checked_export(estimator: Any, rows: pd.DataFrame) -> Scorer:
    """Return the estimator's scorer, once it has decided and ranked rows as the library does.

    `rows` holds the columns that the estimator takes, in order, as float64, text or categories.
    """
    scorer = export(estimator, list(rows))
    rows = answerable(estimator, _spread(rows))
    if rows.empty:
        return scorer
    classifier, inputs = steps_of(estimator)[-1], _classifier_inputs(estimator, rows)
    _confirm_categories(classifier, inputs)
    inputs = _with_categories(classifier, inputs)
    scores = scorer.score(rows)
    differs = (classifier.predict(inputs) == classifier.classes_[1]) != (scores > 0)
    differs &= np.abs(scores) > ROUNDING
    differs |= _out_of_order(scores, _library_scores(classifier, inputs))
    if differs.any():
        raise ExportError(
            f"{type(classifier).__name__} cannot be exported exactly: the export differs from the "
            f"model on {differs.sum():,} of {len(rows):,} rows. Check that the columns have the "
            "types that it was fitted with. If they do, this release of its library stores models "
            "in a way that is not supported yet, so fit the model with an earlier release."
        )
    return scorer


def answerable(estimator: Any, rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out the rows with a huge number, or with a missing value that the estimator refuses."""
    rows = rows[~(rows.select_dtypes("floating").abs() > LARGEST_INPUT).any(axis=1)]
    incomplete = rows.columns[rows.isna().any()]
    if incomplete.empty or _accepts(estimator, rows):
        return rows
    complete = rows.bfill().head(1)
    refused = [
        name
        for name in incomplete
        if not _accepts(estimator, complete.assign(**{name: complete[name].mask([True])}))
    ]
    return rows.dropna(subset=refused)


def _spread(rows: pd.DataFrame) -> pd.DataFrame:
    """Choose rows from all over the frame, and add some of the missing values of every column."""
    chosen = np.zeros(len(rows), bool)
    chosen[:: -(-len(rows) // COMPARED_ROWS) or 1] = True
    for is_missing in rows.isna().to_numpy().T:
        chosen[np.flatnonzero(is_missing)[:MISSING_ROWS_PER_COLUMN]] = True
    return rows[chosen]


def _accepts(estimator: Any, rows: pd.DataFrame) -> bool:
    try:
        classifier = steps_of(estimator)[-1]
        classifier.predict(_with_categories(classifier, _classifier_inputs(estimator, rows)))
    except (ValueError, TypeError):
        return False
    return True


def as_fitted(estimator: Any, rows: pd.DataFrame) -> Any:
    """Return the rows in the form that the estimator was fitted on, for its library to read."""
    *transformers, classifier = steps_of(estimator)
    inputs = _first_inputs(estimator, rows)
    return inputs if transformers else _with_categories(classifier, inputs)


def _first_inputs(estimator: Any, rows: pd.DataFrame) -> Any:
    texts = rows.select_dtypes(["object", "string"]).astype(object)
    with_none = set(_columns_with_none(steps_of(estimator)[:-1], list(texts)))
    rows = rows.copy()
    for name, values in texts.items():
        rows[name] = values.where(values.notna(), None if name in with_none else np.nan)
    return rows if input_columns(estimator) else rows.to_numpy()


def _classifier_inputs(estimator: Any, rows: pd.DataFrame) -> Any:
    inputs = _first_inputs(estimator, rows)
    for step in steps_of(estimator)[:-1]:
        inputs = step.transform(inputs)
    return inputs


def _confirm_categories(classifier: Any, inputs: Any) -> None:
    """Library and export would agree on a wrong column, since both would read it as missing."""
    reader = checked_reader(classifier)
    reader.confirm(classifier, inputs)
    for position, categories in reader.categories(classifier).items():
        values = set(inputs.iloc[:, position].dropna())
        if values and values.isdisjoint(categories):
            raise ExportError(
                f"Column {inputs.columns[position]!r} holds none of the categories that "
                f"{type(classifier).__name__} has for it, such as {str(categories[0])!r}. Give "
                "the column the values and the type that it had in fitting."
            )


def _with_categories(classifier: Any, inputs: Any) -> Any:
    """The categories go in reversed, so that the library has to number them by its own record."""
    for position, categories in checked_reader(classifier).categories(classifier).items():
        known = categories[::-1]
        code_of = {category: code for code, category in enumerate(known)}
        codes = [code_of.get(value, -1) for value in inputs.iloc[:, position]]
        inputs.isetitem(position, pd.Categorical.from_codes(codes, pd.Index(known)))
    return inputs


def _columns_with_none(transformers: Sequence[Any], texts: list[str]) -> Iterator[str]:
    """Find the columns whose missing values were None in fitting. The steps tell None from NaN."""
    for step in checked_transformers(transformers):
        names = getattr(step, "feature_names_in_", texts)
        if getattr(step, "missing_values", np.nan) is None:
            yield from names
        for name, categories in zip(names, getattr(step, "categories_", ()), strict=False):
            if any(category is None for category in categories):
                yield name


def _library_scores(classifier: Any, inputs: Any) -> Floats:
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(inputs)
    return classifier.predict_proba(inputs)[:, 1]


def _out_of_order(scores: Floats, theirs: Floats) -> Mask:
    """Mark the rows that the library puts below a row whose exported score is no higher."""
    order = np.lexsort((-theirs, scores))
    shortfall = np.empty(len(scores))
    shortfall[order] = np.maximum.accumulate(theirs[order]) - theirs[order]
    return shortfall > ROUNDING * np.maximum(np.abs(theirs), 1)
