"""64-bit fingerprints that are the same in every process, so that a model can store them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

type Hashes = NDArray[np.uint64]


def fingerprint(*parts: NDArray[Any] | int) -> Hashes:
    """One hash for each position of equally long integer arrays. Their order matters."""
    state = np.zeros(1, dtype=np.uint64)
    for part in parts:
        # The output function of SplitMix64.
        state = state + np.asarray(part).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state


def sum_by_row(matrix: csr_array, hashes: Hashes) -> Hashes:
    """Given a hash for each stored entry, one for each row that ignores the entries' order."""
    running = np.concatenate([np.zeros(1, dtype=np.uint64), np.cumsum(hashes)])
    return np.asarray(np.diff(running[matrix.indptr]))


def row_fingerprints(matrix: csr_array) -> Hashes:
    """Equal for rows that store the same values in the same columns."""
    bits = matrix.data.astype(np.float64).view(np.uint64)
    return sum_by_row(matrix, fingerprint(matrix.indices, bits))


def text_fingerprints(texts: pd.Index) -> Hashes:
    """64 bits for each text."""
    return np.asarray(pd.util.hash_array(texts.fillna("").to_numpy(object), categorize=False))
