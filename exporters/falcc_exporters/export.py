"""Turn a fitted binary classifier, alone or in a Pipeline, into a Scorer over its input columns.

The scorer repeats what the estimator does with float64 and text columns. Where the estimator
would raise an error, on a missing value or an unknown category, the scorer still answers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.utils.validation import check_is_fitted

from falcc_exporters.errors import ExportError, check_depth
from falcc_exporters.features import Plain, numbered
from falcc_exporters.preprocessing import checked_transformers, fold_all, steps_of

# Importing a reader registers it.
from falcc_exporters.readers import sklearn_histogram, sklearn_linear, sklearn_trees  # noqa: F401
from falcc_exporters.registry import checked_reader
from falcc_exporters.scorer import Scorer, depth


def export(estimator: Any, columns: Sequence[str] | None = None) -> Scorer:
    """Return a scorer that is above zero where the estimator answers `classes_[1]`.

    `columns` names the inputs, in order, of an estimator that was fitted without names. For
    LightGBM it also restores spaces in names: see `input_columns`.
    """
    *transformers, classifier = steps = _checked_steps(estimator)
    name = type(classifier).__name__
    if not is_fitted(estimator):
        raise ExportError(f"{name} is not fitted. Fit it before exporting it.")
    _check_binary(classifier)
    names = input_columns(estimator, columns) or columns
    if names is None or len(names) != steps[0].n_features_in_:
        raise ExportError(
            f"{name} was fitted on {steps[0].n_features_in_} columns without names. "
            "Name exactly that many, in the order it was given them."
        )
    features = fold_all(transformers, [Plain(column) for column in names])
    if len(features) != classifier.n_features_in_:
        raise ExportError(
            f"{name} was fitted on {classifier.n_features_in_} columns, but the steps before it "
            f"give {len(features)}. Fit the Pipeline as a whole."
        )
    reader = checked_reader(classifier)
    for position, categories in reader.categories(classifier).items():
        features[position] = numbered(features[position], categories)
    scorer = reader.read(classifier, features)
    check_depth(max(map(depth, scorer.trees), default=0), classifier)
    return scorer


def check_exportable(estimator: Any) -> None:
    """Raise ExportError unless the estimator can be exported exactly.

    An unfitted one is judged by its classes and options. What depends on the rows, such as the
    depth of its trees or the kinds of its categories, shows only once it is fitted.
    """
    steps = _checked_steps(estimator)
    if is_fitted(estimator):
        export(estimator, input_columns(estimator) or _numbered_names(steps[0], "x"))


def input_columns(estimator: Any, available: Sequence[str] | None = None) -> list[str] | None:
    """Return the names that the estimator was fitted on, in order, or None if it had none.

    LightGBM stores spaces as underscores. Its names are spelled as in `available`, if given.
    """
    first = next(iter(steps_of(estimator)), None)
    stored = getattr(first, "feature_name_", None)
    if stored is None:
        names = getattr(first, "feature_names_in_", None)
        return None if names is None else [str(name) for name in names]
    if stored == _numbered_names(first, "Column_"):
        return None
    return [_with_spaces(name, [] if available is None else available) for name in stored]


def is_fitted(estimator: Any) -> bool:
    """Whether the classifier, which is a Pipeline's last step, has been fitted."""
    try:
        check_is_fitted(steps_of(estimator)[-1])
    except NotFittedError:
        return False
    return True


def _checked_steps(estimator: Any) -> list[Any]:
    steps = steps_of(estimator)
    classifier = steps[-1] if steps else estimator
    checked_reader(classifier)
    is_linear = isinstance(classifier, LogisticRegression | LogisticRegressionCV)
    for transformer in checked_transformers(steps[:-1]):
        if is_linear and getattr(transformer, "clip", False):
            raise ExportError(
                f"{type(transformer).__name__}(clip=True) cannot be exported before "
                f"{type(classifier).__name__}. Use clip=False."
            )
    return steps


def _check_binary(classifier: Any) -> None:
    name = type(classifier).__name__
    if getattr(classifier, "n_outputs_", 1) != 1:
        raise ExportError(f"{name} was fitted on several labels. Fit it on one.")
    if (count := np.size(classifier.classes_)) != 2:
        raise ExportError(f"{name} was fitted on {count} classes. Only two are supported.")


def _numbered_names(step: Any, prefix: str) -> list[str]:
    return [f"{prefix}{position}" for position in range(step.n_features_in_)]


def _with_spaces(name: str, available: Sequence[str]) -> str:
    matches = [column for column in available if column.replace(" ", "_") == name]
    if len(matches) > 1:
        raise ExportError(
            f"LightGBM's column {name!r} could be any of {matches}. Rename all but one of them."
        )
    return matches[0] if matches else name
