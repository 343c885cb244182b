"""The symmetric matrices of the inception models: who is near whom, at each order.

Order 1 joins neighbours. Order k joins two nodes whose walks of k - 1 steps can meet, as in
AAt, or can start from one node, as in AtA.
"""

from typing import Any, Literal, final

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack
from scipy.special import ndtr, ndtri

from scalenet.errors import InputError
from scalenet.hashing import fingerprint, text_fingerprints
from scalenet.memory import available_bytes
from scalenet.scales.chain import Chain, column_sums, diagonal, identity, pattern, row_sums
from scalenet.scales.matrix import Scales
from scalenet.scales.product import estimate_entries, multiply_out
from scalenet.settings.network import MatrixSettings

type Weights = Literal["computed", "uniform", "random", "two peaks", "three peaks"]

_RANDOM_RANGE = (1e-4, 1e4)
_PEAKS = np.array([(1e-3, 1e-4), (1000, 100), (100, 0.1)])  # mean and standard deviation
_PAGERANK_ERROR = 1e-10
# From this share of entries on, a product is quicker to build as an array.
_DENSE_FILL = 0.1
_DENSE_BYTES_PER_ENTRY = 48


@final
class Proximities(Scales):
    """One graph's proximities, with the loops and normalisation of its settings."""

    def inception(self, order: int, weights: Weights, *, union: bool, teleport: float) -> Chain:
        """DiG's matrix of this order (Tong et al. 2020), or its entries with other weights."""
        if weights == "computed":
            steps = _steps(self._step("A"))
            both_ways = _by_pagerank(steps, teleport) if order == 1 else _meet(steps, order, union)
            return self._normalised(both_ways / 2)
        edges = self._step("A").astype(bool)
        matrix = pattern(edges + edges.T if order == 1 else _meet(edges, order, union))
        return self._normalised(
            matrix if weights == "uniform" else _drawn(matrix, weights, order, self.ids)
        )

    def symmetric(self, *, uniform: bool) -> list[Chain]:
        """DGCN's three matrices: A|At, At R^-1 A and A C^-1 At, with 1 for a missing loop.

        Only with `uniform` weights, which are those of a binary product, are the last two built.
        """
        edges, loops = self._step("A"), identity(self._n)
        first = edges.maximum(self._step("At"))
        if uniform:
            halves = self._step("At").astype(bool), edges.astype(bool)
            built = [first, *(_square(half, 2) for half in halves)]
            return [self._normalised(pattern(csr_array(matrix) + loops)) for matrix in built]
        chains: list[Chain] = [(first + diagonal((first.diagonal() == 0).astype(np.float32)),)]
        for left, right in ((self._step("At"), edges), (edges, self._step("At"))):
            missing = diagonal((np.diff(left.indptr) == 0).astype(np.float32))
            chains += [(hstack([left, missing], "csr"), vstack([_steps(right), loops], "csr"))]
        return [self._normalised(*chain) for chain in chains]

    def _normalised(self, *factors: csr_array) -> Chain:
        return self._normalise(factors, row_sums(factors), column_sums(factors))


def pagerank(steps: csr_array, teleport: float) -> NDArray[np.float64]:
    """The stationary distribution of a walk that restarts anywhere, and always at a dead end.

    It is the sum over k of ((1 - teleport) P)^k from a uniform start, rescaled.
    """
    backward = (1 - teleport) * steps.T.tocsr().astype(np.float64)
    total = term = np.ones(steps.shape[0])
    while term.max() > _PAGERANK_ERROR:
        term = backward @ term
        total = total + term
    return np.asarray(total / total.sum())


def _steps(edges: csr_array) -> csr_array:
    """P = R^-1 A, the chances of a random walk's next step."""
    inverse, matrix = Scales(edges, MatrixSettings(normalisation="row")).chain("A")
    return (inverse @ matrix).astype(edges.dtype)


def _by_pagerank(steps: csr_array, teleport: float) -> csr_array:
    """Pi^1/2 P Pi^-1/2 plus its transpose."""
    roots = np.sqrt(pagerank(steps, teleport))
    one_way = diagonal(roots) @ steps @ diagonal(1 / roots)
    return one_way + one_way.T


def _meet(steps: csr_array, order: int, union: bool) -> csr_array:
    """H Ht + Ht H, for H = steps^(order - 1), where either or both have an entry."""
    meeting, parting = (_square(half, order) for half in (steps, steps.T.tocsr()))
    if not (isinstance(meeting, np.ndarray) and isinstance(parting, np.ndarray)):
        meeting, parting = csr_array(meeting), csr_array(parting)
    total = meeting + parting
    return csr_array(total if union else total * ((meeting != 0) * (parting != 0)))


def _square(steps: csr_array, order: int) -> Any:
    """H Ht for H = steps^(order - 1): an array if it is full enough, else a sparse matrix."""
    try:
        half = multiply_out([steps] * (order - 1), "", binary=False)
        transposed, cells = half.T.tocsr(), half.shape[0] ** 2
        full = estimate_entries(half, transposed) > _DENSE_FILL * cells
        if not full or cells * _DENSE_BYTES_PER_ENTRY > available_bytes():
            return multiply_out([half, transposed], "", binary=False)
    except InputError:
        raise InputError(
            f"This graph's proximity of order {order} has too many entries to fit in memory. "
            "The models 'sym' and 'scalenet' use products without building them."
        ) from None
    product = transposed.toarray()
    for _ in range(order - 1):
        product = steps @ product
    return product


def _drawn(matrix: csr_array, weights: Weights, order: int, ids: pd.Index | None) -> csr_array:
    """A weight of its own for each entry. With `ids`, two nodes get the same one in every graph."""
    matrix, count = matrix.sorted_indices(), 2 if weights == "two peaks" else 3
    if ids is None:
        generator = np.random.default_rng(order)
        peaks = generator.integers(count, size=matrix.nnz * (weights != "random"))
        luck = (
            generator.random(matrix.nnz)
            if weights == "random"
            else ndtr(generator.standard_normal(matrix.nnz))
        )
    else:
        keys = text_fingerprints(ids.astype("str"))
        hashes = fingerprint(np.repeat(keys, np.diff(matrix.indptr)), keys[matrix.indices], order)
        peaks, luck = (hashes % np.uint64(count)).astype(int), (hashes >> np.uint64(11)) / 2**53
    low, high = _RANDOM_RANGE
    if weights == "random":
        matrix.data = low + (high - low) * luck
    else:
        matrix.data = (_PEAKS[peaks, 0] + _PEAKS[peaks, 1] * ndtri(luck)).clip(low, high)
    return matrix
