"""Telling a graph that a model has met from another that reuses its ids."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.features.hashing import Hashes
from scalenet.graph import Features, Indices

_SAMPLED_EDGES = 512
_EDGES_KEPT = 0.5
_FEATURES_ALIKE = 0.6


@dataclass(frozen=True, eq=False)
class Signature:
    edge_ends: Hashes
    """[2, edges]: the fingerprints of the ids at the ends of some edges."""
    marks: NDArray[np.float64]
    """One projection of the features of each of those edges' sources."""

    @classmethod
    def of(cls, adjacency: csr_array, features: Features, ids: Hashes) -> Self:
        count = min(adjacency.nnz, _SAMPLED_EDGES)
        entries = np.random.default_rng(0).choice(adjacency.nnz, count, replace=False)
        sources = np.searchsorted(adjacency.indptr, entries, side="right") - 1
        return cls(ids[np.stack([sources, adjacency.indices[entries]])], _marks(features, sources))

    def matches(self, adjacency: csr_array, features: Features, ids: Hashes) -> bool:
        """Of the sampled edges whose ends are here, most are too, and their features are alike.

        Without edges there is nothing to tell by, and the ids are trusted.
        """
        ends = pd.Index(ids).get_indexer(self.edge_ends.ravel()).reshape(2, -1)
        here = (ends >= 0).all(axis=0)
        if not here.any():
            return not len(here)
        sources, targets = ends[:, here]
        if np.mean(adjacency[sources, targets] != 0) < _EDGES_KEPT:
            return False
        then, now = (it - it.mean() for it in (self.marks[here], _marks(features, sources)))
        return bool(then @ now >= _FEATURES_ALIKE * np.linalg.norm(then) * np.linalg.norm(now))


def _marks(features: Features, rows: Indices) -> NDArray[np.float64]:
    # Sines, unlike a generator's draws, stay the same in every version of NumPy.
    return np.asarray(features[rows] @ np.sin(np.arange(1, features.shape[1] + 1) ** 2))
