"""A matrix held as a product of sparse factors, which need never be multiplied out."""

import math
from collections.abc import Callable, Sequence
from operator import matmul
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

type Chain = tuple[csr_array, ...]
"""Factors, left to right."""
type Chains = Sequence[Chain]
type Multiply = Callable[[Any, Any], Any]
"""A sparse matrix times a table: `@`, unless the matrix is only part of a graph's."""

# Leaves float32 room for the operand, and for the sum over a row.
_LARGEST_PRODUCT = 1e30


def apply(chain: Sequence[csr_array], x: Any, multiply: Multiply = matmul) -> Any:
    """The chain's product times `x`."""
    for factor in reversed(chain):
        x = multiply(factor, x)
    return x


def transposed(chain: Chain) -> Chain:
    return tuple(factor.T for factor in reversed(chain))


def row_sums(chain: Chain, multiply: Multiply = matmul) -> NDArray[np.float64]:
    return np.asarray(apply(chain, np.ones(chain[-1].shape[1]), multiply))


def column_sums(chain: Chain, multiply: Multiply = matmul) -> NDArray[np.float64]:
    return row_sums(transposed(chain), multiply)


def selection(columns: NDArray[Any], n_columns: int, values: Any = None) -> csr_array:
    """One entry a row, so that `selection(i, n) @ x` is `x[i]`, times `values` if given."""
    n_rows = len(columns)
    data = np.ones(n_rows, np.float32) if values is None else values
    pointers = np.arange(n_rows + 1, dtype=np.int32)
    return csr_array((data, columns.astype(np.int32), pointers), shape=(n_rows, n_columns))


def diagonal(values: NDArray[Any]) -> csr_array:
    return selection(np.arange(len(values)), len(values), values)


def identity(n: int) -> csr_array:
    return selection(np.arange(n), n)


def pattern(matrix: csr_array) -> csr_array:
    """The same entries, all 1. Shares its indices with `matrix`."""
    ones = np.ones(matrix.nnz, np.float32)
    return csr_array((ones, matrix.indices, matrix.indptr), shape=matrix.shape)


def inverse(sums: NDArray[np.float64], power: float = 1) -> csr_array:
    """diag(sums ** -power), with 1/0 taken as 0."""
    return diagonal(np.power(sums, -power, out=np.zeros_like(sums), where=sums > 0))


def balanced(chain: Chain) -> Chain:
    """The same product, in factors that float32 can hold and multiply however extreme the weights.

    If a partial product could overflow, each factor hands the sizes of its rows to the one before.
    """
    if math.prod(float(factor.data.max(initial=1)) for factor in chain) < _LARGEST_PRODUCT:
        return chain
    factors, sums = [], np.ones(chain[-1].shape[1])
    for factor in reversed(chain[1:]):
        scaled = factor @ diagonal(sums)
        sums = row_sums((abs(scaled),))
        factors.append((inverse(sums) @ scaled).sorted_indices())
    return (chain[0] @ diagonal(sums), *reversed(factors))
