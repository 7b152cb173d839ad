"""This pool holds whole classifiers or scores: the user's own, fitted or not, or else AdaFair."""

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
from falcc_db.training.data.sample import Sample
from falcc_db.training.data.table import Table
from falcc_db.training.options import Options, estimator_name
from falcc_db.training.parallel import in_parallel
from falcc_db.training.pools.adafair import AdaFairClassifier
from falcc_db.training.pools.encoding import export_for, for_sample, make_encoder, plain_frame
from falcc_db.training.pools.given import fitted_scorer, resolve
from falcc_db.training.pools.monotone import by_feature, score_directions
from falcc_db.training.pools.score_column import column_scorer
from falcc_exporters.arrays import Floats
from falcc_exporters.errors import ExportError
from falcc_exporters.export import check_exportable, is_fitted
from falcc_exporters.features import Plain
from falcc_exporters.monotone import constrain, is_monotone
from falcc_exporters.preprocessing import fold_all, steps_of
from falcc_exporters.scorer import Scorer
from falcc_exporters.wrappers import models_in

FOLDS = 3


@dataclass(frozen=True)
class OwnPool:
    estimators: Sequence[Any]
    """Each member is a classifier, or the name of a column that holds a score."""
    names: Sequence[str]
    """The summary calls them by these."""
    given: dict[int, Scorer]
    """These are the scorers of the models that came fitted, by their number in the pool."""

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

    def required_columns(self, frame: pd.DataFrame) -> set[str]:
        """Name the columns that training must keep, because a member reads them as they are."""
        read = {name for scorer in self.given.values() for name in scorer.columns}
        scores = {member for member in self.estimators if isinstance(member, str)}
        return {find_name(name, frame) for name in read | scores}

    def score(self, number: int, sample: Sample, options: Options) -> tuple[Scorer, Floats]:
        """Return one member's scorer, and each row's score from a fit that did not see that row.

        The score rises towards the label's second value, and is monotone where that was asked.
        """
        member = self.estimators[number]
        codes = by_feature(options.special_codes, "special_codes", sample)
        for name in codes.keys() - {each for each in self.estimators if isinstance(each, str)}:
            raise OptionError(
                f"special_codes names {name!r}, but with your own pool only a column of scores can "
                "have codes. Drop pool, or that column from special_codes."
            )
        if isinstance(member, str):
            scorer = column_scorer(member, sample, may_have_more=codes.get(member) != [])
            # Its only splits are on the special codes, which stand outside the order.
            scores, ordered = scorer.score(sample.values), Scorer((), scorer.terms)
        else:
            scorer, scores = self._score_model(number, sample, options)
            ordered = scorer
        for name, direction in score_directions(options, sample).items():
            if not is_monotone(ordered, name, direction):
                raise OptionError(
                    f"{self.names[number]} in the pool may count a better {name!r} against a "
                    "person, which monotone forbids. Check the sign, and fit the model with "
                    "monotone constraints, or give an unfitted XGBoost, LightGBM or "
                    "HistGradientBoosting classifier, which is given them."
                )
        return scorer, scores

    def _score_model(self, number: int, sample: Sample, options: Options) -> tuple[Scorer, Floats]:
        estimator = self.estimators[number]
        if number in self.given:
            scorer = for_sample(self.given[number], sample)
            for column in sample.groups.columns:
                if options.blind and not options.distill and column.name in scorer.columns:
                    raise OptionError(
                        f"The fitted {self.names[number]} reads the sensitive column "
                        f"{column.name!r}, so the model cannot be blind. Fit it without that, "
                        "or let a blind model learn from it with distill."
                    )
            return scorer, scorer.score(sample.values)
        # AdaFair gets no folds. Its weak learners hardly overfit, and it keeps a different number
        # of them in each fit, so the folds' scores would not be on one scale.
        folds = [] if _is_adafair(estimator) else sample.folds(FOLDS, options.random_state)
        parts = [sample, *(sample.take(rows) for rows, _ in folds)]
        scorer, *others = in_parallel(
            lambda part: _fit(estimator, part.labelled, options), parts, sample.size
        )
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
    labels = sample.outcomes.astype(int)
    try:
        if directions := score_directions(options, sample):
            # Constraints go by position, and only fitted steps can tell what each position holds.
            *transformers, last = steps_of(pipeline)
            if transformers:
                make_pipeline(*transformers).fit(rows, labels)
            constrain(last, fold_all(transformers, list(map(Plain, rows))), directions)
        pipeline.fit(rows, labels, **extras)
    except (ValueError, TypeError, KeyError) as error:
        raise OptionError(
            f"{estimator_name(estimator)} could not be fitted on the columns "
            f"{', '.join(column.name for column in columns)}: {error}"
        ) from error
    return export_for(pipeline, rows, sample)
