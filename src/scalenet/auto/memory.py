"""The labels that a model learnt from, for when it meets its own graph again without them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scalenet.features.hashing import Hashes, text_fingerprints
from scalenet.graph import Indices, without
from scalenet.train.model import UNKNOWN, NodeData

_SAMPLED_EDGES = 512
_ALIKE = 0.75


@dataclass(frozen=True, eq=False)
class Memory:
    ids: Hashes
    labels: Indices
    withheld: Hashes
    """Nodes whose labels are for choosing only, and are never an input."""
    edge_ends: Hashes
    """[2, edges]: a sample, by which the graph is told from another that reuses its ids."""
    marks: NDArray[np.float64]
    """One projection of the features of each sampled edge's source."""

    @classmethod
    def of(cls, data: NodeData, learnt: Indices) -> Self:
        ids, ends = text_fingerprints(data.ids), np.array(data.adjacency.nonzero())
        ends = ends[:, np.random.default_rng(0).permutation(ends.shape[1])[:_SAMPLED_EDGES]]
        withheld = without(np.flatnonzero(data.labels != UNKNOWN), learnt)
        return cls(
            ids[learnt], data.labels[learnt], ids[withheld], ids[ends], _marks(data, ends[0])
        )

    def recall(self, data: NodeData) -> tuple[NodeData, bool]:
        """`data` with the labels that may be inputs, and whether those came from memory."""
        given = (data.labels != UNKNOWN).any()
        if given and not len(self.withheld):
            return data, False
        ids, labels = pd.Index(text_fingerprints(data.ids)), data.labels.copy()
        if not self._recognises(data, ids):
            return data, False
        if given:
            labels[ids.isin(self.withheld)] = UNKNOWN
        else:
            rows = ids.get_indexer(self.ids)
            labels[rows[rows >= 0]] = self.labels[rows >= 0]
        return replace(data, labels=labels), not given

    def _recognises(self, data: NodeData, ids: pd.Index) -> bool:
        """Of the sampled edges whose ends are here, most are too, and their features are alike."""
        ends = ids.get_indexer(self.edge_ends.ravel()).reshape(2, -1)
        here = (ends >= 0).all(axis=0)
        sources, targets = ends[:, here]
        if not here.any() or np.mean(data.adjacency[sources, targets] != 0) < _ALIKE:
            return False
        then, now = (marks - marks.mean() for marks in (self.marks[here], _marks(data, sources)))
        return bool(then @ now >= _ALIKE * np.linalg.norm(then) * np.linalg.norm(now))


def _marks(data: NodeData, rows: Indices) -> NDArray[np.float64]:
    # Sines, unlike a generator's draws, stay the same in every version of NumPy.
    return np.asarray(data.features[rows] @ np.sin(np.arange(1, data.features.shape[1] + 1) ** 2))
