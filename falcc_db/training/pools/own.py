"""A pool of whole classifiers or scores: the user's own, fitted or not, or else AdaFair."""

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
from falcc_db.schema.reading import find_name
from falcc_db.training.data.intake import Table
from falcc_db.training.data.sample import Sample
from falcc_db.training.options import Options, estimator_name
from falcc_db.training.parallel import in_parallel
from falcc_db.training.pools.adafair import AdaFairClassifier
from falcc_db.training.pools.encoding import export_for, for_sample, make_encoder, plain_frame
from falcc_db.training.pools.given import column_scorer, fitted_scorer, resolve
from falcc_exporters.arrays import Floats
from falcc_exporters.errors import ExportError
from falcc_exporters.export import check_exportable, is_fitted
from falcc_exporters.scorer import Scorer
from falcc_exporters.wrappers import models_in

FOLDS = 3


@dataclass(frozen=True)
class OwnPool:
    estimators: Sequence[Any]
    """Each member is a classifier, or the name of a column that holds a score."""
    names: Sequence[str]
    given: dict[int, Scorer]
    """The scorers of the members that need no fitting, by their number in the pool."""

    @classmethod
    def of(cls, options: Options, table: Table) -> "OwnPool":
        """Refuse whatever cannot be exported exactly, before any training."""
        entries = [] if isinstance(options.pool, str) else options.pool
        if options.pool == "adafair":
            entries = [_adafair(options, table.label)]
        names, given = [estimator_name(entry) for entry in entries], {}
        try:
            members = [resolve(entry, table) for entry in entries]
            for number, member in enumerate(members):
                if isinstance(member, str):
                    given[number] = column_scorer(member, table, options)
                    continue
                model, *other_folds = models_in(member)
                check_exportable(model)
                if other_folds:
                    names[number] += " (sum of its folds)"
                if is_fitted(model):
                    given[number] = fitted_scorer(member, names[number], table, options)
        except ExportError as error:
            raise OptionError(
                f"{error} Any model can also be made fair by its scores: put them in a column, "
                "and name that column in pool."
            ) from None
        return cls(members, names, given)

    @property
    def fitted(self) -> list[Any]:
        """The members that were made before training, and so may have seen its rows."""
        return [self.estimators[number] for number in self.given]

    def name(self, number: int) -> str:
        """What the summary calls one member of the pool."""
        return self.names[number]

    def decides(self, number: int) -> bool:
        """Whether the member has a decision of its own, at a score of zero. A column has none."""
        return not isinstance(self.estimators[number], str)

    def required_columns(self, frame: pd.DataFrame) -> set[str]:
        """The frame's columns that training must keep, because a given member reads them."""
        return {find_name(name, frame) for each in self.given.values() for name in each.columns}

    def score(self, number: int, sample: Sample, options: Options) -> tuple[Scorer, Floats]:
        """Return one member's scorer, and each row's score from a fit that did not see that row."""
        estimator = self.estimators[number]
        if number in self.given:
            scorer = for_sample(self.given[number], sample)
            for column in sample.groups.columns:
                if options.blind and column.name in scorer.columns:
                    raise OptionError(
                        f"The fitted {self.name(number)} reads the sensitive column "
                        f"{column.name!r}, so the model cannot be blind. Fit it without that."
                    )
            return scorer, scorer.score(sample.values)
        # AdaFair gets no folds. Its weak learners hardly overfit, and it keeps a different number
        # of them in each fit, so the folds' scores would not be on one scale.
        folds = [] if _is_adafair(estimator) else sample.folds(FOLDS, options.random_state)
        parts = [sample, *(sample.take(rows) for rows, _ in folds)]
        scorer, *others = in_parallel(lambda part: _fit(estimator, part, options), parts)
        scores = scorer.score(sample.values)
        for other, (_, rows) in zip(others, folds, strict=True):
            scores[rows] = other.score(sample.values.iloc[rows])
        return scorer, scores


def _adafair(options: Options, label: Label) -> AdaFairClassifier:
    """Demographic parity is left to the cut-offs: AdaFair's way to it can give a useless score."""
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
    rows = plain_frame(sample, columns)
    try:
        pipeline.fit(rows, sample.outcomes.astype(int), **extras)
    except (ValueError, TypeError, KeyError) as error:
        raise OptionError(
            f"{estimator_name(estimator)} could not be fitted on the columns "
            f"{', '.join(column.name for column in columns)}: {error}"
        ) from error
    return export_for(pipeline, rows, sample)
