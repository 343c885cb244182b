"""Graphs as bags of patterns: Weisfeiler-Lehman subtrees, and pairs of them a few steps apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, triu

from scalenet.graph import Indices
from scalenet.graph_set import offsets_of, owners_of
from scalenet.hashing import Hashes, fingerprint, sum_by_row

# A pattern in more than this share of the graphs is cheaper in a dense product.
_COMMON = 1 / 30


@dataclass(frozen=True, eq=False)
class Bags:
    """A multiset of patterns for each graph. The k-th copy of a pattern has a key of its own."""

    keys: Hashes
    offsets: Indices

    @classmethod
    def gather(cls, owners: Indices, patterns: Hashes, n_graphs: int) -> Self:
        order = np.lexsort((patterns, owners))
        owners, patterns = owners[order], patterns[order]
        positions = np.arange(len(order))
        first = np.ones(len(order), dtype=bool)
        first[1:] = (owners[1:] != owners[:-1]) | (patterns[1:] != patterns[:-1])
        copy = positions - np.maximum.accumulate(positions * first)
        return cls(fingerprint(patterns, copy), offsets_of(np.bincount(owners, minlength=n_graphs)))

    def similarity(self, other: Bags) -> NDArray[np.float64]:
        """`[i, j]` is the size of the intersection of two bags over that of their union."""
        columns, known = pd.factorize(np.concatenate([self.keys, other.keys]))
        left, right = (
            csr_array(
                (np.ones(len(part), dtype=np.float32), part, bags.offsets),
                shape=(len(bags.offsets) - 1, len(known)),
            )
            for bags, part in zip((self, other), np.split(columns, [len(self.keys)]), strict=True)
        )
        common = np.minimum(left.mean(axis=0), right.mean(axis=0)) > _COMMON
        shared = left[:, common].toarray() @ right[:, common].toarray().T
        shared += (left[:, ~common] @ right[:, ~common].T).toarray()
        union = np.add.outer(np.diff(self.offsets), np.diff(other.offsets)) - shared
        return np.asarray(shared / np.maximum(union, 1))


def refine(
    adjacency: csr_array, colours: Hashes, rounds: int, kinds: Sequence[csr_array] = ()
) -> list[Hashes]:
    """The colours before and after each round. Out- and in-neighbours are told apart, and so
    are those along each of `kinds`."""
    sides = [side for edges in (adjacency, *kinds) for side in (edges, edges.T.tocsr())]
    history = [fingerprint(colours)]
    for _ in range(rounds):
        own = history[-1]
        history.append(fingerprint(own, *(sum_by_row(side, own[side.indices]) for side in sides)))
    return history


def subtree_bags(rounds: list[Hashes], offsets: Indices) -> Bags:
    owners = np.tile(owners_of(offsets), len(rounds))
    return Bags.gather(owners, np.concatenate(rounds), len(offsets) - 1)


def near_pairs(adjacency: csr_array, members: NDArray[np.bool_], reach: int) -> Indices:
    """Rows of i, j and their distance, for members i <= j within `reach` steps either way."""
    identity = eye_array(adjacency.shape[0], dtype=bool, format="csr")
    step = (adjacency + adjacency.T).astype(bool)
    nodes = np.flatnonzero(members)
    seen = frontier = identity[nodes]
    found = [np.stack([nodes, nodes, np.zeros_like(nodes)])]
    for distance in range(1, reach + 1):
        frontier = (frontier @ step) > seen
        seen = seen + frontier
        # Each pair is reached from both of its ends.
        pairs = triu(frontier[:, nodes])
        found.append(np.stack([nodes[pairs.row], nodes[pairs.col], np.full(pairs.nnz, distance)]))
    return np.concatenate(found, axis=1)


def pair_bags(pairs: Indices, colours: Hashes, offsets: Indices) -> Bags:
    first, second, distances = pairs
    patterns = fingerprint(colours[first] + colours[second], distances)
    return Bags.gather(owners_of(offsets)[first], patterns, len(offsets) - 1)
