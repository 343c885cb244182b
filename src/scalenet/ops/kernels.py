"""The two ways in which a stored matrix multiplies a dense one. Neither records a gradient."""

import warnings
from collections.abc import Iterator
from weakref import WeakValueDictionary

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from scalenet.ops.buffers import empty, is_large, product, tiles
from scalenet.ops.plan import Matrix


class DenseKernel:
    def __init__(self, matrix: Tensor, source: np.ndarray | None = None) -> None:
        self.matrix, self._source = matrix, source

    def __call__(self, x: Tensor) -> Tensor:
        return product(self.matrix, x)

    def add_to(self, total: Tensor, x: Tensor, factor: float) -> None:
        total.addmm_(self.matrix, x, alpha=factor)

    def transposed(self) -> DenseKernel:
        return DenseKernel(self.matrix.T)


class SparseKernel:
    """CSR through `embedding_bag`, which runs at two to three times the speed of torch's own
    sparse product and, unlike it, uses every core on builds without MKL."""

    def __init__(self, matrix: csr_array, dtype: torch.dtype, device: torch.device) -> None:
        self._matrix, self._n_rows = matrix, matrix.shape[0]
        self._columns = as_tensor(matrix.indices, torch.int32, device)
        self._pointers = as_tensor(matrix.indptr, torch.int32, device)
        self._values = as_tensor(matrix.data, dtype, device)

    def __call__(self, x: Tensor) -> Tensor:
        shape = self._n_rows, x.shape[1]
        if not is_large(shape, x):
            return _bags(x, self._columns, self._pointers, self._values)
        result = empty(shape, x)
        for rows, tile in self._tiles(x):
            result[rows] = tile
        return result

    def add_to(self, total: Tensor, x: Tensor, factor: float) -> None:
        if not is_large(total.shape, total):
            total.add_(self(x), alpha=factor)
            return
        for rows, tile in self._tiles(x):
            total[rows].add_(tile, alpha=factor)

    def transposed(self) -> SparseKernel:
        return SparseKernel(self._matrix.T.tocsr(), self._values.dtype, self._values.device)

    def _tiles(self, x: Tensor) -> Iterator[tuple[slice, Tensor]]:
        x = x.contiguous()
        for rows in tiles(self._n_rows, x.shape[1]):
            entries = slice(*self._matrix.indptr[[rows.start, rows.stop]].tolist())
            pointers = self._pointers[rows.start : rows.stop + 1] - entries.start
            yield rows, _bags(x, self._columns[entries], pointers, self._values[entries])


def _bags(x: Tensor, columns: Tensor, pointers: Tensor, values: Tensor) -> Tensor:
    # The fast path is taken only for a contiguous operand that needs no gradient.
    table = x.detach().contiguous()
    return torch.embedding_bag(table, columns, pointers, False, 0, False, values, True)[0]


Kernel = DenseKernel | SparseKernel

# The features end every operator of a first layer, and one copy on a GPU serves them all. A kernel
# holds its source, so an id is not reused while its entry is here.
_COPIES: WeakValueDictionary[tuple[int, torch.dtype, torch.device], DenseKernel]
_COPIES = WeakValueDictionary()


def kernel_for(matrix: Matrix, dtype: torch.dtype, device: torch.device) -> Kernel:
    if not isinstance(matrix, np.ndarray):
        return SparseKernel(matrix, dtype, device)
    if device.type == "cpu":
        return DenseKernel(as_tensor(matrix, dtype, device))
    key = id(matrix), dtype, device
    if (kernel := _COPIES.get(key)) is None:
        kernel = _COPIES[key] = DenseKernel(as_tensor(matrix, dtype, device), matrix)
    return kernel


def as_tensor(array: np.ndarray, dtype: torch.dtype, device: torch.device) -> Tensor:
    """For reading only. Shares memory where it can, so a mapped file stays on disk."""
    if array.flags.writeable:
        return torch.as_tensor(array, dtype=dtype, device=device)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about writing to it
        return torch.as_tensor(array, dtype=dtype, device=device)
