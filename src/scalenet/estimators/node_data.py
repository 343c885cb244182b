"""A graph as a model takes it: numbers, with the nodes in the order of their ids."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.features.encoder import FeatureEncoder
from scalenet.features.hashing import text_fingerprints
from scalenet.graph import Features, Graph, Indices, as_text
from scalenet.train.model import UNKNOWN, NodeData


def id_order(ids: pd.Index) -> Indices:
    """Rows sorted by their ids' text, shortest first, so that 0, 1, 2, ... stay in place.

    Splits and dropout are drawn by position. In this order they do not depend on a file's.
    """
    texts = as_text(ids)
    keys = pd.DataFrame({"length": texts.str.len(), "text": texts})
    return np.asarray(keys.sort_values(["length", "text"]).index, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class EncodedGraph:
    """Translates between the rows of a user's graph and the positions that a model sees."""

    unlabelled: NodeData
    positions: Indices
    """The position of each of the graph's rows."""

    @classmethod
    def of(cls, graph: Graph, encoder: FeatureEncoder, n_classes: int) -> Self:
        adjacency, features, order = graph.adjacency, encoder.transform(graph), id_order(graph.ids)
        if (np.diff(order) < 0).any():
            adjacency, features = adjacency[order][:, order].sorted_indices(), features[order]
        hidden = np.full(graph.n_nodes, UNKNOWN, dtype=np.int64)
        ids, id_text = as_text(graph.ids)[order], graph.reading.get("id_text", True)
        data = NodeData(adjacency, features, hidden, n_classes, ids, not encoder.structure, id_text)
        return cls(data, np.argsort(order))

    def showing(self, codes: Indices, rows: Indices) -> NodeData:
        """The data with the labels of these rows, and no others. `codes` has one for every row."""
        labels = self.unlabelled.labels.copy()
        labels[self.positions[rows]] = codes[rows]
        return replace(self.unlabelled, labels=labels)

    def by_row(self, by_position: NDArray[np.float32]) -> NDArray[np.float32]:
        return by_position[self.positions]

    def digest(self, labels: pd.Categorical) -> str:
        """The SHA-256 of the edges, encoded features, ids and labels."""
        data = self.unlabelled
        label_texts = as_text(labels)[np.argsort(self.positions)]
        digest = hashlib.sha256()
        for array in (*_arrays(data.adjacency), *_arrays(data.features)):
            digest.update(np.ascontiguousarray(array).data)
        for texts in (data.ids, label_texts):
            digest.update(text_fingerprints(texts).data)
        return digest.hexdigest()


def _arrays(matrix: Features) -> tuple[NDArray[Any], ...]:
    if isinstance(matrix, csr_array):
        return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
    return (matrix,)
