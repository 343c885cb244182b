"""Folding a chain's scalings and selections into its matrices, in one pass over their entries."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array


def fold[MatrixT](factors: Sequence[MatrixT]) -> list[MatrixT | csr_array]:
    """The same product. A matrix that is only scaled goes on sharing its indices."""
    folded: list[MatrixT | csr_array] = []
    for factor in factors:
        joined = None
        if folded and isinstance(folded[-1], csr_array) and isinstance(factor, csr_array):
            joined = _joined(folded[-1], factor)
        if joined is None:
            folded.append(factor)
        else:
            folded[-1] = joined
    return folded


def _joined(left: csr_array, right: csr_array) -> csr_array | None:
    shape = left.shape[0], right.shape[1]
    if _picks_in_order(right):
        square = right.shape[0] == right.shape[1]
        columns = left.indices if square else right.indices.take(left.indices)
        ones = np.all(right.data == 1)
        values = left.data if ones else left.data * right.data.take(left.indices)
        return csr_array((values, columns, left.indptr), shape)
    if left.shape[0] == left.shape[1] and _picks_in_order(left):
        values = right.data * np.repeat(left.data, np.diff(right.indptr))
        return csr_array((values, right.indices, right.indptr), shape)
    return None


def _picks_in_order(matrix: csr_array) -> bool:
    """One entry a row, each to the right of the last. A square one is diagonal."""
    if matrix.nnz != matrix.shape[0]:
        return False
    return bool(np.all(np.diff(matrix.indptr) == 1) and np.all(np.diff(matrix.indices) > 0))
