"""Where large tensors live, and how to work through them a cache's worth at a time."""

import math
import shutil
from collections.abc import Iterator, Sequence
from tempfile import TemporaryFile, gettempdir

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scalenet.errors import InputError
from scalenet.memory import available_bytes

_LARGE_CELLS = 2**21
_TILE_CELLS_A_THREAD = 2**17
_CACHE_LINE = 64
_NARROW = 16
_NUMPY_TYPES = {torch.float32: np.float32, torch.float64: np.float64}

# Until a block this large has been freed, glibc hands smaller ones back to the kernel at once, and
# faulting them in again is a fifth of an epoch. See M_MMAP_THRESHOLD in mallopt(3).
np.empty(30 << 20, np.uint8)


def is_large(shape: Sequence[int], like: Tensor) -> bool:
    """Whether a tensor of this shape gains from `empty` and `tiles`. On a GPU none does."""
    return math.prod(shape) >= _LARGE_CELLS and like.is_cpu and like.dtype in _NUMPY_TYPES


def empty(shape: Sequence[int], like: Tensor) -> Tensor:
    """`like.new_empty(shape)`, in a temporary file if memory is short.

    NumPy asks the kernel for huge pages and torch does not, so the first write to a large tensor
    of torch's own takes ten times as long as any later one.
    """
    if not is_large(shape, like):
        return like.new_empty(shape)
    size = math.prod(shape) * like.element_size()
    raw = _in_memory(size) if 2 * size < available_bytes() else _on_disk(size)
    return torch.from_numpy(raw.view(_NUMPY_TYPES[like.dtype]).reshape(shape))


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`, with no gradient."""
    shape = left.shape[0], right.shape[-1]
    if shape[1] < min(shape[0], _NARROW) and not left.is_contiguous():
        return (right.T @ left.T).T.contiguous()  # MKL takes ten times as long the other way round.
    return torch.mm(left, right, out=empty(shape, left)) if is_large(shape, left) else left @ right


def tiles(n_rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that stay in the cache from one operation to the next."""
    step = 4 * max(1, _TILE_CELLS_A_THREAD * torch.get_num_threads() // (4 * width))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def _in_memory(size: int) -> NDArray[np.uint8]:
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size]


def _on_disk(size: int) -> NDArray[np.uint8]:
    folder = gettempdir()
    if size > shutil.disk_usage(folder).free:
        raise InputError(
            f"A table of {size / 1e9:,.1f} GB fits neither in memory nor in {folder}. "
            "Set TMPDIR to a folder on a larger disk, or lower --hidden."
        )
    with TemporaryFile() as file:  # The mapping keeps it, nameless, until the tensor is freed.
        return np.memmap(file, np.uint8, "w+", shape=size)
