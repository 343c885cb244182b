"""The two ways in which a stored matrix multiplies a dense one. Neither records a gradient."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from scalenet.ops.plan import Matrix


class DenseKernel:
    def __init__(self, matrix: Tensor) -> None:
        self.matrix = matrix

    def __call__(self, x: Tensor) -> Tensor:
        return self.matrix @ x

    def transposed(self) -> "DenseKernel":
        return DenseKernel(self.matrix.T)


class SparseKernel:
    """CSR through `embedding_bag`, which runs at two to three times the speed of torch's own
    sparse product and, unlike it, uses every core on builds without MKL."""

    def __init__(self, matrix: csr_array, dtype: torch.dtype, device: torch.device) -> None:
        self._matrix = matrix
        self._columns = _tensor(matrix.indices, torch.int32, device)
        self._pointers = _tensor(matrix.indptr, torch.int32, device)
        self._values = _tensor(matrix.data, dtype, device)

    def __call__(self, x: Tensor) -> Tensor:
        # The fast path is taken only for a contiguous operand that needs no gradient.
        table = x.detach().contiguous()
        bags = torch.embedding_bag(
            table, self._columns, self._pointers, False, 0, False, self._values, True
        )
        return bags[0]

    def transposed(self) -> "SparseKernel":
        return SparseKernel(self._matrix.T.tocsr(), self._values.dtype, self._values.device)


Kernel = DenseKernel | SparseKernel


def kernel_for(matrix: Matrix, dtype: torch.dtype, device: torch.device) -> Kernel:
    if isinstance(matrix, np.ndarray):
        return DenseKernel(_tensor(matrix, dtype, device))
    return SparseKernel(matrix, dtype, device)


def _tensor(array: np.ndarray, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Shares memory with `array` where it can; torch cannot share a read-only one."""
    return torch.as_tensor(np.require(array, requirements="W"), dtype=dtype, device=device)
