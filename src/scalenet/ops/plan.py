"""Choosing the cheapest way to multiply by a product of matrices, from shapes and fills alone.

Costs are in dense multiply-adds for each column of the operand. They are not timed, so the same
matrix always gets the same plan, and with it the same rounding.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from scalenet.ops.compress import merge_twins, row_differences
from scalenet.scales.product import row_bounds

Matrix: TypeAlias = csr_array | NDArray[Any]

_SPARSE_ENTRY = 3
_OUTPUT_ROW = 12
_CALL = 6_000

# Below these, looking for repeated rows takes longer than it can save.
_FEWEST_ENTRIES_TO_COMPRESS = 20_000
_FEWEST_ENTRIES_A_ROW = 12
# Comparing all pairs of rows takes rows^2 * columns; this much an entry pays back in 100 epochs.
_COMPARISON_WORK_AN_ENTRY = 40_000
_MOST_ROWS_TO_COMPARE = 6_000


def plan(factors: Sequence[Matrix]) -> list[Matrix]:
    """Factors with the same product that are cheaper to apply, each dense or CSR as suits it."""
    compressed = [part for factor in factors for part in _compress(factor)]
    merged = _merge_neighbours([factor for factor in compressed if not _is_identity(factor)])
    return [_stored_best(factor) for factor in merged]


def cost(factors: Sequence[Matrix]) -> float:
    return sum(_cost(factor.shape, factor.size) for factor in factors)


def _cost(shape: tuple[int, ...], entries: float) -> float:
    return min(entries * _SPARSE_ENTRY, shape[0] * shape[1]) + shape[0] * _OUTPUT_ROW + _CALL


def _stored_best(factor: Matrix) -> Matrix:
    if isinstance(factor, np.ndarray):
        return factor
    full = factor.nnz * _SPARSE_ENTRY > factor.shape[0] * factor.shape[1]
    return factor.toarray() if full else factor


def _is_identity(factor: Matrix) -> bool:
    n = factor.shape[0]
    if isinstance(factor, np.ndarray) or factor.shape != (n, n) or factor.nnz != n:
        return False
    return bool(np.all(factor.diagonal() == 1))


def _compress(factor: Matrix) -> Sequence[Matrix]:
    least = max(_FEWEST_ENTRIES_TO_COMPRESS, _FEWEST_ENTRIES_A_ROW * factor.shape[0])
    if isinstance(factor, np.ndarray) or factor.nnz < least:
        return [factor]
    spread, core, gather = merge_twins(factor)
    options: list[Sequence[Matrix]] = [[factor], [spread, core, gather]]
    rows, columns = core.shape
    affordable = rows * rows * columns <= _COMPARISON_WORK_AN_ENTRY * core.nnz
    if affordable and rows <= _MOST_ROWS_TO_COMPARE:
        options.append([spread, *row_differences(core), gather])
    return min(options, key=cost)


def _merge_neighbours(factors: list[Matrix]) -> list[Matrix]:
    """Multiply out the pair that saves the most, for as long as any pair saves something."""
    while len(factors) > 1:
        savings = [_saving(*factors[i : i + 2]) for i in range(len(factors) - 1)]
        best = int(np.argmax(savings))
        if savings[best] <= 0:
            break
        factors[best : best + 2] = [factors[best] @ factors[best + 1]]
    return factors


def _saving(left: Matrix, right: Matrix) -> float:
    shape = (left.shape[0], right.shape[1])
    sparse = issparse(left) and issparse(right)
    entries = row_bounds(left, right).sum() if sparse else shape[0] * shape[1]
    return cost([left, right]) - _cost(shape, entries)
