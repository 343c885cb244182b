"""Where nodes lie in a graph, whichever way its edges run: how near to others, and among whom."""

from operator import matmul

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.graph import Indices
from scalenet.scales.chain import Multiply, diagonal, pattern, selection

_MOST_SWEEPS, _SETTLED = 12, 0.01


def links_of(adjacency: csr_array) -> csr_array:
    """1 between any two different nodes that an edge joins."""
    return _without_loops(pattern(adjacency + adjacency.T))


def nearness(
    adjacency: csr_array, marked: NDArray[np.bool_], steps: int, multiply: Multiply = matmul
) -> NDArray[np.float32]:
    """The chance that a lazy walk from each node ends on a marked one: 0 if none is in reach."""
    edges, chances = pattern(adjacency), marked.astype(np.float32)
    backwards, ones = edges.T, np.ones_like(chances)
    ways = multiply(edges, ones) + multiply(backwards, ones) + 1
    for _ in range(steps):
        sums = chances + multiply(edges, chances) + multiply(backwards, chances)
        # The floor keeps a path through hubs from underflowing to none.
        chances = np.maximum(sums / ways, np.float32(1e-20) * (sums > 0))
    return chances


def communities(adjacency: csr_array) -> Indices:
    """Each node's, by the Louvain method (Blondel et al. 2008), with many nodes moving at once."""
    links, random = links_of(adjacency).astype(np.float64), np.random.default_rng(0)
    found = np.arange(links.shape[0])
    while (merged := _local_moves(links, random)).max() + 1 < len(merged):
        members = selection(merged, int(merged.max()) + 1)
        found, links = merged[found], csr_array(members.T @ links @ members)
    return found


def _local_moves(links: csr_array, random: np.random.Generator) -> Indices:
    """From a community for each node, to those that no single move would make more modular."""
    n, degrees, others = links.shape[0], links.sum(axis=1), _without_loops(links)
    found = np.arange(n)
    for _ in range(_MOST_SWEEPS if others.nnz else 0):
        ties = (others @ selection(found, n)).tocoo()
        shares = np.bincount(found, degrees) / degrees.sum()
        staying = -degrees * (shares[found] - degrees / degrees.sum())
        own = ties.col == found[ties.row]
        staying[ties.row[own]] += ties.data[own]
        gains = ties.data - degrees[ties.row] * shares[ties.col] - staying[ties.row]
        best = np.zeros(n)
        np.maximum.at(best, ties.row[~own], gains[~own])
        if np.sum(best > 0) <= _SETTLED * n:
            break
        # If all moved, pairs would swap for ever.
        moves = ~own & (gains > 0) & (gains == best[ties.row]) & (random.random(n) < 0.6)[ties.row]
        found[ties.row[moves]] = ties.col[moves]
    return np.unique(found, return_inverse=True)[1]


def _without_loops(links: csr_array) -> csr_array:
    return csr_array(links - diagonal(links.diagonal()))
