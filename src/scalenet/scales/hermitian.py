"""Hermitian matrices that hold each edge's direction in a phase, as their real parts.

Each is scaled to D^-1/2 H D^-1/2, where D holds the degrees of A_s = (A + At) / 2.
"""

from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.scales.chain import Chain, balanced, identity, inverse, row_sums
from scalenet.scales.matrix import Scales
from scalenet.settings.network import MatrixSettings


def magnetic(adjacency: csr_array, q: float) -> list[Chain]:
    """H = A_s * exp(2 pi i q (A - At)), without loops."""
    pairs = _Pairs(adjacency, loops=False)
    phases = 2 * np.pi * q * (pairs.forward - pairs.backward)
    # cos(pi / 2) comes out as 6e-17, and would be stored and multiplied by.
    return pairs.parts(*(pairs.mean * turn(phases).round(15) for turn in (np.cos, np.sin)))


def sign_magnetic(adjacency: csr_array) -> list[Chain]:
    """H = A_s * (1 - |s| + i s), where s = sign(A - At), with a loop on every node."""
    pairs = _Pairs(adjacency, loops=True)
    signs = np.sign(pairs.forward - pairs.backward)
    return pairs.parts(pairs.mean * (signs == 0), pairs.mean * signs)


def quaternionic(adjacency: csr_array) -> list[Chain]:
    """As `sign_magnetic`, but two opposite edges of unequal weight go to the parts j and k.

    j takes the edge that leaves the node of lower number. Without such edges, both are left out.
    """
    pairs = _Pairs(adjacency, loops=True)
    forward, backward = pairs.forward, pairs.backward
    one_way = (forward == 0) | (backward == 0)
    unequal = ~one_way & (forward != backward)
    parts = [pairs.mean * (forward == backward), one_way * (forward - backward) / 2]
    if unequal.any():
        parts.append(unequal * np.where(pairs.upper, forward, -backward) / 2)
        parts.append(unequal * np.where(pairs.upper, -backward, forward) / 2)
    return pairs.parts(*parts)


@final
class _Pairs:
    """A[i, j] and A[j, i], side by side, for every (i, j) that has either."""

    def __init__(self, adjacency: csr_array, *, loops: bool) -> None:
        edges = Scales(adjacency.astype(np.float64), MatrixSettings(loops="remove")).built("A")
        edges = edges + identity(edges.shape[0]) if loops else edges
        self._both = (edges + 1j * edges.T).tocoo()
        self.forward, self.backward = self._both.data.real, self._both.data.imag
        self.mean = (self.forward + self.backward) / 2
        self.upper = self._both.row < self._both.col

    def parts(self, *values: NDArray[Any]) -> list[Chain]:
        scaling = inverse(row_sums((self._matrix(self.mean),)), 0.5)
        return [balanced((scaling, self._matrix(part), scaling)) for part in values]

    def _matrix(self, values: NDArray[Any]) -> csr_array:
        kept = values != 0
        coordinates = self._both.row[kept], self._both.col[kept]
        return csr_array((values[kept], coordinates), shape=self._both.shape)
