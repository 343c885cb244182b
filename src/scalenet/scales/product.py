"""Multiplying a word out, after making sure that the result will fit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.errors import InputError
from scalenet.memory import available_bytes
from scalenet.scales.chain import pattern

# An index and a value, for the matrix, its transpose and two working copies.
_BYTES_PER_ENTRY = 32
_MOST_ENTRIES = 2**31 - 1
_SAMPLED_ENTRIES = 2_000_000


def row_bounds(left: csr_array, right: csr_array) -> NDArray[np.float64]:
    """For each row of `left @ right`, the most entries that it can have."""
    walks = pattern(left) @ np.diff(right.indptr).astype(np.float64)
    return np.asarray(np.minimum(walks, right.shape[1]))


def estimate_entries(left: csr_array, right: csr_array) -> int:
    """The size of `left @ right`, from a few of its rows, drawn in proportion to their bounds."""
    bounds = row_bounds(left, right)
    total = bounds.sum()
    if total == 0:
        return 0
    count = int(np.clip(_SAMPLED_ENTRIES / bounds.max(), 16, 256))
    rows = np.random.default_rng(0).choice(len(bounds), count, p=bounds / total)
    sizes = np.diff((pattern(left[rows]) @ pattern(right)).indptr)
    return round(float(total * np.mean(sizes / bounds[rows])))


def multiply_out(factors: Sequence[csr_array], scale: str, *, binary: bool) -> csr_array:
    """The product of `factors`, or its pattern. `scale` names it if it has to be refused."""
    product = factors[0]
    for factor in factors[1:]:
        _refuse_if_too_large(estimate_entries(product, factor), scale)
        product = pattern(pattern(product) @ pattern(factor)) if binary else product @ factor
    if len(factors) > 1:
        product.sort_indices()
    return product


def _refuse_if_too_large(entries: int, scale: str) -> None:
    room = min(available_bytes() // _BYTES_PER_ENTRY, _MOST_ENTRIES)
    if entries > room:
        raise InputError(
            f"Building the scale {scale} takes about {entries:,} entries "
            f"({entries * _BYTES_PER_ENTRY / 1e9:,.1f} GB), and there is room for {room:,}. "
            "With --weighting walks, and generated loops kept, a product is never built."
        )
