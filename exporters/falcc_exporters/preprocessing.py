"""Fold fitted transformers into the features that they hand on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce, singledispatch
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

from falcc_exporters.encoders import fold_one_hot, fold_ordinal
from falcc_exporters.errors import ExportError
from falcc_exporters.features import Coded, Feature, Step, as_sparse, is_nan
from falcc_exporters.registry import check_not_overridden

SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
ENCODERS = (OneHotEncoder, OrdinalEncoder)
SUPPORTED = (*SCALERS, SimpleImputer, *ENCODERS, Pipeline, ColumnTransformer)


def steps_of(estimator: Any) -> list[Any]:
    """List the steps that rows go through, in order, with nested pipelines laid flat."""
    if isinstance(estimator, FrozenEstimator):
        return steps_of(estimator.estimator)
    if isinstance(estimator, Pipeline):
        check_not_overridden(estimator, Pipeline)
        return [inner for _, step in estimator.steps for inner in steps_of(step)]
    is_placeholder = estimator is None or estimator in ("passthrough", "drop")
    return [] if is_placeholder else [estimator]


def checked_transformers(steps: Sequence[Any]) -> Iterator[Any]:
    """Yield each step and every transformer inside it, and refuse any that cannot be folded."""
    scaled = False
    for step in steps:
        _check_transformer(step)
        if scaled and isinstance(step, ENCODERS):
            raise ExportError(
                f"{type(step).__name__} after a scaler cannot be exported. Encode the columns "
                "without scaling them first."
            )
        scaled |= isinstance(step, SCALERS)
        yield step
        if isinstance(step, ColumnTransformer):
            given = [*step.transformers, ("remainder", step.remainder, None)]
            for _, branch, _ in getattr(step, "transformers_", given):
                yield from checked_transformers(steps_of(branch))


def _check_transformer(step: Any) -> None:
    name = type(step).__name__
    kind = next((kind for kind in type(step).__mro__ if kind in fold.registry), object)
    if kind is object or (kind is FunctionTransformer and step.func is not None):
        supported = ", ".join(kind.__name__ for kind in SUPPORTED)
        raise ExportError(
            f"The step {name} cannot be exported. Supported steps are {supported} and "
            "scikit-learn's feature selectors."
        )
    if kind is SelectorMixin:
        kind = next(kind for kind in type(step).__mro__ if kind.__module__.startswith("sklearn."))
    check_not_overridden(step, kind)
    if isinstance(step, ColumnTransformer) and step.transformer_weights:
        raise ExportError(f"{name} with transformer_weights cannot be exported. Leave them out.")
    if isinstance(step, SimpleImputer) and not pd.isna(step.missing_values):
        raise ExportError(
            f"{name}(missing_values={step.missing_values!r}) cannot be exported. Turn that value "
            "into NaN in the data, and use the default missing_values."
        )


def fold_all(steps: Sequence[Any], features: Sequence[Feature]) -> list[Feature]:
    return reduce(lambda inputs, step: fold(step, inputs), steps, list(features))


@singledispatch
def fold(transformer: Any, features: Sequence[Feature]) -> list[Feature]:
    """Return the outputs of a fitted transformer that is given these features."""
    raise ExportError(f"The step {type(transformer).__name__} cannot be exported.")


fold.register(OneHotEncoder, fold_one_hot)
fold.register(OrdinalEncoder, fold_ordinal)
# A fitted ColumnTransformer holds "passthrough" as a FunctionTransformer with no function.
fold.register(FunctionTransformer, lambda _, features: list(features))


@fold.register(SelectorMixin)
def _fold_selector(selector: Any, features: Sequence[Feature]) -> list[Feature]:
    return [features[position] for position in selector.get_support(indices=True)]


@fold.register(ColumnTransformer)
def _fold_branches(transformer: Any, features: Sequence[Feature]) -> list[Feature]:
    outputs: list[Feature] = []
    for name, branch, _ in transformer.transformers_:
        inputs = [features[i] for i in transformer._transformer_to_input_indices[name]]
        if inputs and branch != "drop":
            outputs += fold_all(steps_of(branch), inputs)
    if transformer.sparse_output_:
        return [as_sparse(output) for output in outputs]
    return [replace(output, stored=None) for output in outputs]


@fold.register(SimpleImputer)
def _fold_imputer(imputer: Any, features: Sequence[Feature]) -> list[Feature]:
    fills = imputer.statistics_
    # The imputer drops a column that was empty in training, unless it was told to keep it.
    kept = np.flatnonzero((fills == fills) | imputer.keep_empty_features)
    fills = fills[kept].astype(getattr(imputer, "_fill_dtype", fills.dtype))
    outputs: list[Feature] = [
        features[position].filled(_as_fill(fill))
        for position, fill in zip(kept.tolist(), fills, strict=True)
    ]
    if imputer.add_indicator:
        numeric = imputer._fit_dtype.kind != "O"
        outputs += [_indicator(features[i], numeric) for i in imputer.indicator_.features_]
    return outputs


def _as_fill(fill: Any) -> str | float:
    if isinstance(fill, str):
        return str(fill)
    return math.nan if pd.isna(fill) else float(fill)


def _indicator(feature: Feature, numeric: bool) -> Feature:
    if isinstance(feature, Coded):
        flag = replace(feature.mapped(lambda value: float(math.isnan(value))), stored=None)
    else:
        flag = Coded(feature.column, {}, 0.0, float(is_nan(feature.if_missing)), numeric)
    return as_sparse(flag) if feature.stored else flag


@fold.register(StandardScaler)
def _fold_standard(scaler: Any, features: Sequence[Feature]) -> list[Feature]:
    features = _subtract(features, scaler.mean_) if scaler.with_mean else features
    return _divide(features, scaler.scale_) if scaler.with_std else list(features)


@fold.register(RobustScaler)
def _fold_robust(scaler: Any, features: Sequence[Feature]) -> list[Feature]:
    features = _subtract(features, scaler.center_) if scaler.with_centering else features
    return _divide(features, scaler.scale_) if scaler.with_scaling else list(features)


@fold.register(MinMaxScaler)
def _fold_min_max(scaler: Any, features: Sequence[Feature]) -> list[Feature]:
    scaled = _subtract(_multiply(features, scaler.scale_), -scaler.min_)
    return _clip(scaled, *map(float, scaler.feature_range)) if scaler.clip else scaled


@fold.register(MaxAbsScaler)
def _fold_max_abs(scaler: Any, features: Sequence[Feature]) -> list[Feature]:
    scaled = _divide(features, scaler.scale_)
    return _clip(scaled, -1.0, 1.0) if getattr(scaler, "clip", False) else scaled


def _subtract(features: Sequence[Feature], amounts: Any) -> list[Feature]:
    return _then(features, [Step(by.__rsub__, offset=-by) for by in amounts.tolist()])


def _multiply(features: Sequence[Feature], factors: Any) -> list[Feature]:
    return _then(features, [Step(by.__mul__, factor=by) for by in factors.tolist()])


def _divide(features: Sequence[Feature], divisors: Any) -> list[Feature]:
    if features[0].stored:
        # On sparse input, the scalers multiply by the reciprocal, which rounds differently.
        return _multiply(features, 1 / divisors)
    return _then(features, [Step(by.__rtruediv__, factor=1 / by) for by in divisors.tolist()])


def _clip(features: Sequence[Feature], low: float, high: float) -> list[Feature]:
    clip = Step(lambda value: low if value < low else high if value > high else value)
    return _then(features, [clip] * len(features))


def _then(features: Sequence[Feature], steps: Sequence[Step]) -> list[Feature]:
    for feature, step in zip(features, steps, strict=True):
        if isinstance(feature, Coded) and feature.narrow:
            raise ExportError(
                f"Column {feature.column!r} is encoded in fewer than 64 bits and then scaled. "
                "Leave the encoder's dtype at its default."
            )
        if not math.isfinite(step.factor + step.offset):
            raise ExportError(
                f"Column {feature.column!r} had no values when its scaler was fitted. Drop it."
            )
    return [feature.then(step) for feature, step in zip(features, steps, strict=True)]
