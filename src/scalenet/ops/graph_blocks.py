"""A set of graphs as block-diagonal matrices, with the equal nodes of each graph merged."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.graph import Features, Indices
from scalenet.graph_set import offsets_of, owners_of, spans, take_blocks
from scalenet.hashing import Hashes, fingerprint, row_fingerprints

# Terms that cancel leave rounding error, whose sign would decide a ReLU's gradient.
_CANCELLED = 1e-14


@dataclass(frozen=True, eq=False)
class GraphBlocks:
    """Each matrix maps the rows of `features` to the rows of the states, graph by graph."""

    features: Features
    feature_offsets: Indices
    matrices: Mapping[str, csr_array]
    state_offsets: Indices
    counts: Indices
    """How many nodes each state row stands for."""

    @classmethod
    def of_nodes(
        cls, features: Features, offsets: Indices, matrices: Mapping[str, csr_array]
    ) -> GraphBlocks:
        return cls(features, offsets, matrices, offsets, np.ones(offsets[-1], dtype=np.int64))

    def merged(self) -> GraphBlocks:
        """The same graphs, for a network that multiplies by these matrices once.

        Nodes with equal features share an input row, so their columns add up. Nodes whose rows
        then agree in every matrix share a state. A 30-atom molecule has about 4 inputs.
        """
        owners = owners_of(self.feature_offsets)
        inputs, first_inputs = _groups(owners, row_fingerprints(csr_array(self.features)))
        adder = csr_array((np.ones(len(inputs)), (np.arange(len(inputs)), inputs)))
        matrices = {name: matrix @ adder for name, matrix in self.matrices.items()}
        for matrix in matrices.values():
            matrix.data[np.abs(matrix.data) < _CANCELLED] = 0
            matrix.eliminate_zeros()
        rows = [row_fingerprints(matrix) for matrix in matrices.values()]
        states, first_states = _groups(owners, fingerprint(*rows) if rows else inputs)
        return GraphBlocks(
            self.features[first_inputs],
            offsets_of(np.bincount(owners[first_inputs])),
            {name: matrix[first_states] for name, matrix in matrices.items()},
            offsets_of(np.bincount(owners[first_states])),
            np.bincount(states),
        )

    def take(self, chosen: Indices) -> GraphBlocks:
        inputs, feature_offsets = spans(self.feature_offsets, chosen)
        states, state_offsets = spans(self.state_offsets, chosen)
        matrices = {
            name: take_blocks(matrix, self.state_offsets, self.feature_offsets, chosen)
            for name, matrix in self.matrices.items()
        }
        return GraphBlocks(
            self.features[inputs], feature_offsets, matrices, state_offsets, self.counts[states]
        )


def _groups(owners: Indices, keys: Hashes | Indices) -> tuple[Indices, Indices]:
    """Number the distinct keys of each graph in order of appearance, and find their first rows."""
    groups = pd.factorize(fingerprint(owners, keys))[0]
    return groups, np.unique(groups, return_index=True)[1]
