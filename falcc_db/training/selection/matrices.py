"""Keep tall matrices in a form that is small and quick to multiply."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from falcc_exporters.arrays import Floats, Indices

Codes: TypeAlias = NDArray[np.integer]
ROWS_PER_PATTERN = 12
"""One-hot matrices are bundled for as long as this many rows share a pattern, on average."""
MANY_ROWS = 200_000
"""Beyond this, `tanh` and `log` are taken in 32 bits, as a design's numbers are kept.

In 64 bits they are six times as slow, and would take half the time of training.
"""


class OneHot(NamedTuple):
    """This stands for `width` columns, of which each row has a 1 in the one that its code names."""

    codes: Codes
    width: int


Matrix: TypeAlias = OneHot | NDArray[np.float32]
"""This is some columns of a design. An array is a single column of numbers."""


def width_of(matrix: Matrix) -> int:
    return matrix.width if isinstance(matrix, OneHot) else 1


class Design:
    """This matrix has a row for each person, and is made of matrices that stand side by side.

    Many rows have the same codes in several one-hot matrices. Such a pattern is stored and
    multiplied once, so they are kept as a product: from rows to patterns, and on to columns.
    """

    def __init__(self, matrices: Sequence[Matrix]) -> None:
        *starts, self.width = np.cumsum([0, *map(width_of, matrices)]).tolist()
        pairs = list(zip(starts, matrices, strict=True))
        one_hots = [(start, matrix) for start, matrix in pairs if isinstance(matrix, OneHot)]
        numbers = {start: matrix for start, matrix in pairs if not isinstance(matrix, OneHot)}
        pattern_of, columns = zip(*_bundles(one_hots), strict=True)
        *firsts, patterns = np.cumsum([0, *map(len, columns)]).tolist()
        codes = [each + first for each, first in zip(pattern_of, firsts, strict=True)]
        self._patterns = _indicators(np.column_stack(codes), patterns)
        self._columns = sparse.vstack([_indicators(c, self.width) for c in columns], format="csr")
        self._transposed = self._columns.T, self._patterns.T
        self._numbers_at = np.array(list(numbers), np.intp)
        self._numbers = np.array(list(numbers.values()), np.float32).reshape(-1, len(self))

    def __len__(self) -> int:
        return int(self._patterns.shape[0])

    def __matmul__(self, weights: Floats) -> Floats:
        products = self._patterns @ (self._columns @ weights)
        if len(self._numbers):
            products += weights[self._numbers_at].astype(np.float32) @ self._numbers
        return products

    def sums(self, values: Floats) -> Floats:
        """Multiply each column by the rows' `values`, and add it up."""
        sums = self._transposed[0] @ (self._transposed[1] @ values)
        if len(self._numbers):
            sums[self._numbers_at] = self._numbers @ values.astype(np.float32)
        return sums

    def squares(self, weights: Floats) -> Floats:
        """Give each column's weighted sum of squares."""
        squares = self.sums(weights)
        squares[self._numbers_at] = [weights @ column**2 for column in self._numbers]
        return squares

    def coded_sums(self, rows: Indices, values: Floats) -> tuple[Indices, Floats]:
        """Give the coded columns that some rows reach, and there the sums of several `values`."""
        reached = rows
        for factor in (self._patterns, self._columns):
            part = factor[reached]
            numbers, reached = pd.factorize(part.indices)
            shape = (len(reached), len(values))
            values = sparse.csc_array((part.data, numbers, part.indptr), shape) @ values
        return reached, values

    def gram(self, rows: slice, weights: Floats) -> Floats:
        """Give the products of all pairs of columns over some rows, each with its weight."""
        root = np.sqrt(weights)[:, None]
        coded = (self._patterns[rows] @ self._columns * root).tocsr()
        numbers, at = self._numbers[:, rows].T * root, self._numbers_at
        gram = (coded.T @ coded).toarray()
        across = coded.T @ numbers
        across[at] = numbers.T @ numbers
        gram[:, at], gram[at] = across, across.T
        return gram


def _bundles(one_hots: Iterable[tuple[int, OneHot]]) -> Iterator[tuple[Codes, Codes]]:
    """For each run of matrices, give the pattern of each row and the columns of each pattern."""
    bundle = None
    for start, (codes, width) in one_hots:
        if bundle is not None:
            pattern_of, pairs = pd.factorize(bundle[0] * np.int64(width) + codes)
            if len(pairs) * ROWS_PER_PATTERN <= len(codes):
                columns = np.column_stack([bundle[1][pairs // width], start + pairs % width])
                bundle = pattern_of.astype(np.int32), columns
                continue
            yield bundle
        bundle = codes.astype(np.int32), start + np.arange(width)[:, None]
    if bundle is not None:
        yield bundle


def _indicators(codes: Codes, width: int) -> sparse.csr_array:
    index = np.int32 if codes.size < 2**31 else np.int64
    starts = np.arange(0, codes.size + 1, codes.shape[1], dtype=index)
    ones = np.ones(codes.size)
    return sparse.csr_array((ones, codes.ravel().astype(index), starts), (len(codes), width))


def newton_step(
    terms: Floats, slopes: Floats, bends: Floats, ridges: Floats, start: Floats, most: float = 1
) -> Floats:
    """Step towards a ridge regression's optimum, but at `most` so far that it cannot overshoot."""
    curvature = (terms.T * bends) @ terms + np.diag(ridges)
    step = np.linalg.solve(curvature, slopes @ terms - ridges * start)
    return step / max(1, np.abs(step).max() / most)


def _precision(values: Floats) -> str:
    return "float32" if len(values) > MANY_ROWS else "float64"


def logistic(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * scores, dtype=_precision(scores)).astype(float, copy=False)


def log_loss(log_odds: Floats, chances: Floats, targets: Floats) -> Floats:
    """Give each row's log-loss. `chances` are the logistic of `log_odds`."""
    of_likelier = np.log(np.maximum(chances, 1 - chances), dtype=_precision(chances))
    return np.maximum(log_odds, 0) - of_likelier - targets * log_odds
