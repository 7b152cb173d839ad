"""Read one-hot and ordinal encoders by asking them to encode each of their own categories.

That gives their true handling of dropped, infrequent and unknown categories in any version.
"""

import copy
import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from falcc_exporters.arrays import Floats
from falcc_exporters.errors import ExportError
from falcc_exporters.features import Coded, Feature, as_categories, as_sparse, encoded, is_nan

UNSEEN = "\x01a category that no encoder has seen"


def fold_one_hot(encoder: OneHotEncoder, features: Sequence[Feature]) -> list[Feature]:
    probe = _probe(encoder)
    probe.sparse_output = True
    if probe.handle_unknown == "error":
        probe.handle_unknown = "ignore"
    answers = _encode_categories(probe).tocsc()
    sources = np.repeat(np.arange(len(features)), encoder._n_features_outs)
    inputs = [_Input(encoder, position, feature) for position, feature in enumerate(features)]
    outputs: list[Feature] = [
        inputs[source].coded(answers[:, [output]].toarray().ravel().astype(float))
        for output, source in enumerate(sources)
    ]
    return [as_sparse(output) for output in outputs] if encoder.sparse_output else outputs


def fold_ordinal(encoder: OrdinalEncoder, features: Sequence[Feature]) -> list[Feature]:
    probe = _probe(encoder)
    if probe.handle_unknown == "error":
        probe.handle_unknown, probe.unknown_value = "use_encoded_value", math.nan
        probe.dtype = np.float64
    answers = _encode_categories(probe).astype(float)
    return [
        _Input(encoder, position, feature).coded(answers[:, position])
        for position, feature in enumerate(features)
    ]


def _probe(encoder: Any) -> Any:
    return copy.deepcopy(encoder).set_output(transform="default")


def _encode_categories(probe: Any) -> Any:
    """Row i encodes each column's i-th category, or an unseen one. The last row is all unseen."""
    shape = (max(map(len, probe.categories_)) + 1, len(probe.categories_))
    rows = np.full(shape, UNSEEN, dtype=object)
    for position, categories in enumerate(probe.categories_):
        rows[: len(categories), position] = categories
    vars(probe).pop("feature_names_in_", None)
    with warnings.catch_warnings():
        # The encoder warns about the unseen category, which is there on purpose.
        warnings.simplefilter("ignore", UserWarning)
        return probe.transform(rows)


class _Input:
    """One input of an encoder, whose real categories are kept apart from the missing value."""

    def __init__(self, encoder: Any, position: int, feature: Feature) -> None:
        categories = encoder.categories_[position]
        is_missing = pd.isna(categories)
        if is_missing.sum() > is_nan(feature.if_missing) and not isinstance(feature, Coded):
            raise ExportError(
                f"{type(encoder).__name__} tells None from NaN in column {feature.column!r}, but "
                "SQL has one kind of missing value. Turn None into NaN before fitting."
            )
        self._feature = feature
        self._rows = np.flatnonzero(~is_missing)
        self._categories = as_categories(list(categories[~is_missing]), feature.column)
        # A missing value that the encoder never saw is one more unseen category.
        self._missing_row = int(is_missing.argmax()) if is_missing.any() else -1
        dtype = np.dtype(encoder.dtype)
        self._narrow = dtype.kind == "f" and dtype.itemsize < 8

    def coded(self, answers: Floats) -> Coded:
        """Return the output that gave these answers to the rows of `_encode_categories`."""
        other, known = float(answers[-1]), answers[self._rows]
        table = {self._categories[i]: float(known[i]) for i in np.flatnonzero(known != other)}
        output = encoded(self._feature, table, other, float(answers[self._missing_row]))
        return replace(output, narrow=self._narrow)
