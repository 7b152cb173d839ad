"""Pools made of whole classifiers: the user's own, fitted or not, and AdaFair."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import has_fit_parameter

from falcc_db.errors import OptionError
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.schema.reading import find_name, kind_of
from falcc_db.training.data.intake import Table, resolve_names
from falcc_db.training.data.sample import Sample
from falcc_db.training.options import Options, estimator_name
from falcc_db.training.parallel import in_parallel
from falcc_db.training.pools.adafair import AdaFairClassifier
from falcc_db.training.pools.encoding import export_for, make_encoder, plain_frame
from falcc_exporters.arrays import Floats
from falcc_exporters.export import ExportError, check_exportable, export, input_columns, is_fitted
from falcc_exporters.preprocessing import steps_of
from falcc_exporters.scorer import Scorer

FOLDS = 3
CHECKED_ROWS = 2_000
LIBRARY_ROUNDING = 1e-4


@dataclass(frozen=True)
class OwnPool:
    estimators: Sequence[Any]
    names: list[str]
    sensitive: list[str]

    @classmethod
    def of(cls, options: Options, table: Table) -> "OwnPool":
        """Refuse whatever cannot be exported exactly, before any training."""
        names = table.names(options.exclude)
        sensitive = resolve_names(options.sensitive, list(table.frame))
        if options.pool == "adafair":
            return cls([_adafair(options, table.label)], names, sensitive)
        pool = cls([] if isinstance(options.pool, str) else options.pool, names, sensitive)
        try:
            for estimator in pool.estimators:
                check_exportable(estimator)
        except ExportError as error:
            raise OptionError(str(error)) from None
        return pool

    @property
    def fitted(self) -> list[Any]:
        return [estimator for estimator in self.estimators if is_fitted(estimator)]

    def name(self, number: int) -> str:
        """What the summary calls one member of the pool."""
        return estimator_name(self.estimators[number])

    def decides(self, number: int) -> bool:
        """Whether the member has a decision of its own, at a score of zero. A column has none."""
        return not isinstance(self.estimators[number], str)

    def required_columns(self, frame: pd.DataFrame) -> set[str]:
        """What the fitted estimators read, once their exports have matched them on some rows."""
        return {name for each in self.fitted for name in self._checked(each, frame).columns}

    def _given(self, estimator: Any) -> list[str]:
        """One that was fitted on an array reads all columns in order, or all the ordinary ones."""
        ordinary = [name for name in self.names if name not in self.sensitive]
        lacks_sensitive = steps_of(estimator)[0].n_features_in_ == len(ordinary)
        return ordinary if lacks_sensitive and not input_columns(estimator) else self.names

    def _checked(self, estimator: Any, frame: pd.DataFrame) -> Scorer:
        name, named = estimator_name(estimator), input_columns(estimator, self.names)
        for column in named or ():
            find_name(column, frame.columns)
        try:
            scorer = export(estimator, self._given(estimator))
            rows = frame[named or self._given(estimator)].replace([np.inf, -np.inf], np.nan)
            rows = rows.dropna().head(CHECKED_ROWS)
            if not isinstance(estimator, Pipeline):
                # Only as categories can text have reached a classifier with no encoder before it.
                rows = rows.astype({c: "category" for c in rows if kind_of(rows[c]) == "text"})
            if not len(rows):
                return scorer
            answers = estimator.predict(rows if named else rows.to_numpy())
            scores = scorer.score(rows)
        except (ValueError, TypeError, KeyError) as error:
            raise OptionError(f"The fitted {name} cannot be used on these rows: {error}") from error
        differs = (answers == estimator.classes_[1]) != (scores > 0)
        if np.any(differs & (np.abs(scores) > LIBRARY_ROUNDING)):
            raise OptionError(
                f"The fitted {name} cannot be exported exactly. Check that its columns have the "
                "types that it was fitted with, or give it unfitted."
            )
        return scorer

    def score(self, number: int, sample: Sample, options: Options) -> tuple[Scorer, Floats]:
        """One estimator's scorer, and scores from fits that did not see the row they score."""
        estimator = self.estimators[number]
        if is_fitted(estimator):
            scorer = export_for(estimator, sample, self._given(estimator))
            for column in sample.groups.columns:
                if options.blind and column.name in scorer.columns:
                    raise OptionError(
                        f"The fitted {estimator_name(estimator)} reads the sensitive column "
                        f"{column.name!r}, so the model cannot be blind. Fit it without that."
                    )
            scorer = _facing_label(scorer, estimator, sample.label)
            return scorer, scorer.score(sample.values)
        # AdaFair's weak learners hardly overfit, and its number of them differs from fit to fit.
        folds = [] if _is_adafair(estimator) else sample.folds(FOLDS, options.random_state)
        parts = [sample, *(sample.take(rows) for rows, _ in folds)]
        scorer, *others = in_parallel(lambda part: _fit(estimator, part, options), parts)
        scores = scorer.score(sample.values)
        for other, (_, rows) in zip(others, folds, strict=True):
            scores[rows] = other.score(sample.values.iloc[rows])
        return scorer, scores


def _adafair(options: Options, label: Label) -> AdaFairClassifier:
    """Parity is left to the cut-offs: AdaFair's own way to it can end in a useless score."""
    if options.metric == "equal_opportunity":
        return AdaFairClassifier(metric=options.metric, favorable=label.index_of(options.favorable))
    return AdaFairClassifier()


def _is_adafair(estimator: Any) -> bool:
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    return isinstance(last, AdaFairClassifier)


def _fit(estimator: Any, sample: Sample, options: Options) -> Scorer:
    columns: tuple[Column, ...] = sample.features
    pipeline = clone(estimator)
    if not isinstance(pipeline, Pipeline):
        pipeline = make_pipeline(make_encoder(columns), pipeline)
    elif not options.blind:
        columns += sample.groups.columns
    unseeded = [
        name
        for name, value in pipeline.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    pipeline.set_params(**dict.fromkeys(unseeded, options.random_state % 2**31))
    step, classifier = pipeline.steps[-1]
    extras: dict[str, Any] = {}
    if _is_adafair(classifier):
        extras[f"{step}__sensitive_features"] = sample.group_of
    if np.ptp(sample.weights) and has_fit_parameter(classifier, "sample_weight"):
        extras[f"{step}__sample_weight"] = sample.weights
    try:
        pipeline.fit(plain_frame(sample, columns), sample.outcomes.astype(int), **extras)
        return export_for(pipeline, sample)
    except (ValueError, TypeError, KeyError) as error:
        raise OptionError(
            f"{estimator_name(estimator)} could not be fitted on the columns "
            f"{', '.join(column.name for column in columns)}: {error}"
        ) from error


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
