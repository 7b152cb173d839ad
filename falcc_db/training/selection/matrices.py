"""Sparse indicator matrices, which turn sums over cells into products."""

import numpy as np
from scipy import sparse

from falcc_exporters.arrays import Floats, Indices


def indicators(codes: Indices, width: int, values: Floats | float = 1.0) -> sparse.csr_array:
    """Make a sparse matrix whose rows hold their `values` in the columns that `codes` names."""
    codes = codes.reshape(len(codes), -1)
    data = np.broadcast_to(np.reshape(values, (-1, 1)), codes.shape).astype(float).ravel()
    starts = np.arange(len(codes) + 1) * codes.shape[1]
    index = np.int32 if codes.size < 2**31 else np.int64
    return sparse.csr_array(
        (data, codes.ravel().astype(index), starts.astype(index)), shape=(len(codes), width)
    )
