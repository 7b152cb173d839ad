"""Offer FALCC as a scikit-learn estimator."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from falcc_db.atomic import write_text
from falcc_db.errors import DataError, OptionError
from falcc_db.model.model import Model
from falcc_db.model.reasons import explain as explain_rows
from falcc_db.model.record import Record, parse_record, require_storable
from falcc_db.model.summary import Summary
from falcc_db.options.declaring import declared, documented, require_known, signature_with
from falcc_db.profile.missing import without_marks
from falcc_db.schema.reading import People, as_frame
from falcc_db.training.data.frames import as_table, labels_and_weights
from falcc_db.training.data.table import Table
from falcc_db.training.evaluation.tradeoff import draw_tradeoff, trace_tradeoff
from falcc_db.training.fitting import fit, prepare
from falcc_db.training.options import Options, check_options
from falcc_exporters.arrays import Floats

TRADEOFF_WEIGHTS = (1.0, 0.85, 0.7, 0.5, 0.3, 0.15)


class FalccClassifier(ClassifierMixin, BaseEstimator):
    """This classifier is fair among similar people, and can be deployed as plain SQL."""

    def __init__(self, sensitive: Sequence[str | int] | str = (), **options: Any) -> None:
        require_known(options, declared(Options))
        for name, option in declared(Options).items():
            setattr(self, name, options.get(name, option.default))
        self.sensitive = sensitive

    # scikit-learn finds an estimator's parameters in this signature.
    vars(__init__)["__signature__"] = signature_with(__init__, declared(Options))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`X` is a data frame that includes the sensitive columns. `y` has any two values.

        It is missing for people whose outcome is not known, such as declined applicants.
        """
        return self.fit_table(as_table(X, y, sample_weight))

    def fit_table(self, table: Table) -> Self:
        self.record_ = fit(table, self.checked_options())
        self.n_features_in_ = table.frame.shape[1]
        self.feature_names_in_ = table.frame.columns.to_numpy(object)
        return self

    def checked_options(self) -> Options:
        return check_options(self.get_params(deep=False))

    def tradeoff(
        self,
        X: Any,
        y: Any,
        accuracy_weights: Sequence[float] = TRADEOFF_WEIGHTS,
        sample_weight: Any = None,
        *,
        approval_rates: Sequence[float] | None = None,
        chart: str | os.PathLike[str] | None = None,
    ) -> pd.DataFrame:
        """Give held-out figures for each `accuracy_weight`, or else for each of `approval_rates`.

        `chart` names an image file to draw the curve in. The estimator is not changed.
        """
        varied = "accuracy_weight" if approval_rates is None else "approval_rate"
        given = self.get_params(deep=False) | {"random_state": self.checked_options().random_state}
        if approval_rates is None and given["min_impact_ratio"] == "auto":
            given["min_impact_ratio"] = None
        values = accuracy_weights if approval_rates is None else approval_rates
        points = [check_options(given | {varied: value}) for value in values]
        if not points:
            raise OptionError(f"Give at least one {varied}.")
        sample, own, _ = prepare(as_table(X, y, sample_weight), points[0])
        curve = trace_tradeoff(sample, own, varied, points)
        if chart is not None:
            draw_tradeoff(curve, Path(chart))
        return curve

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the decisions, in the label's own values. Raise if the model would abstain."""
        return self.classes_[self.model_.judge_all(self._people(X)).decisions]

    def predict_proba(self, X: Any) -> Floats:
        """Give the fair probability of each of `classes_`. Raise if the model would abstain.

        Every row that is given `classes_[1]` has a probability of it at least as high as every row
        that is not, but the line between them need not lie at one half.
        """
        if not self.model_.levels:
            raise OptionError("This model is from a release with no probabilities. Train it again.")
        chances = self.model_.probabilities(self.model_.judge_all(self._people(X)))
        return np.column_stack([1 - chances, chances])

    def decision_function(self, X: Any) -> Floats:
        """Give each row's score less its cut-off. Above zero, the decision is `classes_[1]`."""
        return self.model_.judge_all(self._people(X)).margins

    def decide(self, X: Any) -> pd.DataFrame:
        """Give each row's decision, region, group, member and status, as `falcc_score` does."""
        return self.model_.decide(self._people(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of right decisions where `y` is known. Abstaining counts as wrong."""
        model, frame = self.model_, as_frame(self._people(X))
        labels, weights = labels_and_weights(frame, y, sample_weight)
        codes, values = pd.factorize(without_marks(labels) if labels.nunique() > 2 else labels)
        outcomes = np.array([model.label.index_of(value) for value in values])[codes]
        rows = model.read(frame)
        is_right = (model.judge(rows).decisions == outcomes) & ~model.abstains(rows)
        return float(np.average(is_right, weights=weights * (codes >= 0)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `falcc_db.load` or `falcc-db deploy --model`."""
        write_text(path, self.record.to_json())

    @classmethod
    def from_record(cls, record: Record) -> Self:
        known = {k: v for k, v in record.options.items() if k in declared(Options)}
        classifier = cls().set_params(**known)
        classifier.record_ = record
        return classifier

    @property
    def record(self) -> Record:
        if not hasattr(self, "record_"):  # scikit-learn's own check is slow.
            check_is_fitted(self, "record_")
        return self.record_

    @property
    def model_(self) -> Model:
        return self.record.model

    @property
    def summary_(self) -> Summary:
        """The held-out figures and the warnings. It prints as text, and as HTML in a notebook."""
        return self.record.summary

    @property
    def classes_(self) -> NDArray[Any]:
        """The label's two values, in sort order."""
        return self.model_.label.classes

    def _people(self, rows: Any) -> People:
        if isinstance(rows, pd.DataFrame | Mapping):
            return rows
        frame = as_frame(rows)
        width = getattr(self, "n_features_in_", frame.shape[1])
        if isinstance(rows, np.ndarray) and frame.shape[1] != width:
            raise DataError(f"The array has {frame.shape[1]} columns, but had {width} in training.")
        return frame

    def __sklearn_clone__(self) -> Self:
        # scikit-learn's clone would strip the fitted models in the pool of what they learned.
        return type(self)(**self.get_params(deep=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.input_tags.sparse = True
        return tags


FalccClassifier.__doc__ = documented(FalccClassifier, declared(Options))


def load(path: str | os.PathLike[str]) -> FalccClassifier:
    """Read a model that `FalccClassifier.save` wrote."""
    require_storable(Path(path).stat().st_size)
    text = Path(path).read_bytes()
    return FalccClassifier.from_record(parse_record(text, f"The model file {os.fspath(path)}"))


def explain(model: FalccClassifier, rows: Any, *, favorable: object = None) -> pd.DataFrame:
    """Give each row's decision and up to four reasons against it, as `falcc_explain` does.

    `favorable` is the label value that is good for the person, if training was not told.
    """
    if not isinstance(model, FalccClassifier):
        raise OptionError(
            "Give explain a fitted FalccClassifier and a data frame. "
            "For a table, query falcc_explain('table')."
        )
    return explain_rows(model.model_, model._people(rows), favorable)
