"""The labels that a model learnt from, for when it meets its own graph again without them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from scalenet.features.hashing import Hashes, text_fingerprints
from scalenet.features.signature import Signature
from scalenet.graph import Indices, without
from scalenet.train.model import UNKNOWN, NodeData, State


@dataclass(frozen=True, eq=False)
class Memory:
    signature: Signature
    labelled_share: float
    ids: Hashes
    labels: Indices
    withheld: Hashes
    """Nodes whose labels are for choosing only, and are never an input."""

    @classmethod
    def of(cls, data: NodeData, learnt: Indices) -> Self:
        ids = text_fingerprints(data.ids)
        withheld = without(np.flatnonzero(data.labels != UNKNOWN), learnt)
        signature = Signature.of(data.adjacency, data.features, ids)
        return cls(
            signature, len(learnt) / len(ids), ids[learnt], data.labels[learnt], ids[withheld]
        )

    def recall(self, data: NodeData) -> tuple[NodeData, int]:
        """`data` with the labels that may be inputs, and how many of those came from memory.

        A label that is given wins over a remembered one.
        """
        ids, labels = text_fingerprints(data.ids), data.labels.copy()
        if not self.signature.matches(data.adjacency, data.features, ids):
            return data, 0
        labels[np.isin(ids, self.withheld)] = UNKNOWN
        rows = pd.Index(ids).get_indexer(self.ids)
        lacking = (rows >= 0) & (labels[rows] == UNKNOWN)
        labels[rows[lacking]] = self.labels[lacking]
        return replace(data, labels=labels), int(lacking.sum())

    def state(self) -> State:
        arrays = {"ids": self.ids, "labels": self.labels, "withheld": self.withheld}
        return State(arrays | vars(self.signature), {"labelled_share": self.labelled_share})

    @classmethod
    def from_state(cls, state: State) -> Self:
        arrays = dict(state.arrays)
        signature = Signature(arrays.pop("edge_ends"), arrays.pop("marks"))
        return cls(signature, state.meta["labelled_share"], **arrays)
