"""Choosing the cheapest way to multiply by a product of matrices, from shapes and fills alone.

Costs are in dense multiply-adds for each column of the operand. They are not timed, so on one
machine the same matrix always gets the same plan, and with it the same rounding.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from scalenet.memory import MANY_NODES, capacity_bytes
from scalenet.ops.compress import merge_twins, row_differences
from scalenet.ops.fold import fold
from scalenet.scales.product import row_bounds

type Matrix = csr_array | NDArray[Any]

CPU = torch.device("cpu")


class _Prices(NamedTuple):
    sparse_entry: int
    output_row: int
    call: int


_ON_A_CPU = _Prices(3, 12, 6_000)
# Not measured: from a GPU's ratio of arithmetic to bandwidth, and some microseconds a launch.
_ON_A_GPU = _Prices(20, 40, 500_000)

# A stored product may take this share of memory, since a layer holds one for each of its scales.
_SHARE_FOR_A_PRODUCT = 1 / 32
_CELLS_THAT_ALWAYS_FIT = 2**24

# Below these, looking for repeated rows takes longer than it can save.
_FEWEST_ENTRIES_TO_COMPRESS = 20_000
_FEWEST_ENTRIES_A_ROW = 12
# Comparing all pairs of rows takes rows^2 * columns; this much an entry pays back in 100 epochs.
_COMPARISON_WORK_AN_ENTRY = 40_000
_MOST_ROWS_TO_COMPARE = 6_000


def plan(
    factors: Sequence[Matrix], device: torch.device = CPU, *, once: bool = False
) -> list[Matrix]:
    """Factors with the same product that are cheaper to apply, each dense or CSR as suits it.

    For a product that is used `once`, nothing is done that takes longer than using it.
    """
    if once:
        return [factor for factor in fold(factors) if not _is_identity(factor)]
    parts = [part for factor in factors for part in _compress(factor, device)]
    if max(factors[0].shape[0], factors[-1].shape[0]) >= MANY_NODES:
        parts = fold(parts)
    merged = _merge_neighbours([factor for factor in parts if not _is_identity(factor)], device)
    return [_stored_best(factor, device) for factor in merged]


def cost(factors: Sequence[Matrix], device: torch.device = CPU) -> float:
    return sum(_cost(factor.shape, factor.size, device) for factor in factors)


def can_hold(cells: float, device: torch.device) -> bool:
    """Whether a product of this many float32 cells may be computed once and kept."""
    if cells <= _CELLS_THAT_ALWAYS_FIT:
        return True
    on_gpu = device.type == "cuda"
    capacity = torch.cuda.mem_get_info(device)[1] if on_gpu else capacity_bytes()
    return 4 * cells <= _SHARE_FOR_A_PRODUCT * capacity


def _prices(device: torch.device) -> _Prices:
    return _ON_A_CPU if device.type == "cpu" else _ON_A_GPU


def _cost(shape: tuple[int, ...], entries: float, device: torch.device) -> float:
    prices = _prices(device)
    products = min(entries * prices.sparse_entry, shape[0] * shape[1])
    return products + shape[0] * prices.output_row + prices.call


def _stored_best(factor: Matrix, device: torch.device) -> Matrix:
    if isinstance(factor, np.ndarray):
        return factor
    cells = factor.shape[0] * factor.shape[1]
    full = factor.nnz * _prices(device).sparse_entry > cells
    return factor.toarray() if full and can_hold(cells, device) else factor


def _is_identity(factor: Matrix) -> bool:
    n = factor.shape[0]
    if isinstance(factor, np.ndarray) or factor.shape != (n, n) or factor.nnz != n:
        return False
    return bool(np.all(factor.diagonal() == 1))


def _compress(factor: Matrix, device: torch.device) -> Sequence[Matrix]:
    least = max(_FEWEST_ENTRIES_TO_COMPRESS, _FEWEST_ENTRIES_A_ROW * factor.shape[0])
    if isinstance(factor, np.ndarray) or factor.nnz < least:
        return [factor]
    spread, core, gather = merge_twins(factor)
    options: list[Sequence[Matrix]] = [[factor], [spread, core, gather]]
    rows, columns = core.shape
    affordable = rows * rows * columns <= _COMPARISON_WORK_AN_ENTRY * core.nnz
    if affordable and rows <= _MOST_ROWS_TO_COMPARE:
        options.append([spread, *row_differences(core), gather])
    return min(options, key=lambda option: cost(option, device))


def _merge_neighbours(factors: list[Matrix], device: torch.device) -> list[Matrix]:
    """Multiply out the pair that saves the most, for as long as any pair saves something."""
    while len(factors) > 1:
        savings = [_saving(left, right, device) for left, right in pairwise(factors)]
        best = int(np.argmax(savings))
        if savings[best] <= 0:
            break
        factors[best : best + 2] = [factors[best] @ factors[best + 1]]
    return factors


def _saving(left: Matrix, right: Matrix, device: torch.device) -> float:
    shape = (left.shape[0], right.shape[1])
    sparse = issparse(left) and issparse(right)
    entries = row_bounds(left, right).sum() if sparse else shape[0] * shape[1]
    saving = cost([left, right], device) - _cost(shape, entries, device)
    # A product with no more entries than a sparse factor only takes that factor's place.
    replaces = sparse and entries <= max(left.size, right.size)
    return saving if saving <= 0 or replaces or can_hold(entries, device) else 0
