"""Read logistic regression.

The weights are read directly: m2cgen's linear assembler recurses once for each of them, and
exhausts Python's stack on a thousand one-hot columns.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from falcc_exporters.features import Coded, Feature, Plain
from falcc_exporters.registry import register
from falcc_exporters.scorer import Scorer, Split, Term, Tree


@register(LogisticRegression, LogisticRegressionCV)
def _read(model: Any, features: Sequence[Feature]) -> Scorer:
    weights = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
    parts: list[Tree] = [float(np.ravel(model.intercept_)[0])]
    terms = []
    for feature, weight in zip(features, weights[0].tolist(), strict=True):
        if weight and isinstance(feature, Plain):
            terms.append(_term(feature, weight))
        elif weight and isinstance(feature, Coded):
            parts += _category_weights(feature, weight)
    intercept = math.fsum(part for part in parts if not isinstance(part, Split))
    return Scorer.of([intercept, *(part for part in parts if isinstance(part, Split))], terms)


def _term(feature: Plain, weight: float) -> Term:
    # Without an imputer the model rejects missing values, and here they add nothing.
    missing = 0.0 if math.isnan(feature.missing_number) else feature.missing_number
    fill = feature.origin + missing / feature.slope
    return Term(feature.column, weight * feature.slope, feature.origin, fill)


def _category_weights(feature: Coded, weight: float) -> Iterator[Tree]:
    """Yield what an unlisted category adds, then a split for each of the feature's other values."""
    feature = feature.filled(0.0)
    yield weight * feature.other
    for value in sorted({*feature.table.values(), feature.if_missing} - {feature.other}):
        yield feature.where(value.__eq__, weight * (value - feature.other), 0.0)
