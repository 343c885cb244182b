"""A batch of graphs as a network sees it: block-diagonal operators."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import leaky_relu

from scalenet.graph_set import owners_of
from scalenet.ops.attention import attend
from scalenet.ops.graph_blocks import GraphBlocks
from scalenet.ops.operator import Operator
from scalenet.scales.expression import Word
from scalenet.scales.matrix import Scales
from scalenet.settings.graph_models import Readout

ATTENTION_SLOPE = 0.2


class GraphBatch:
    """Matrices map the rows of `x` to the rows that `readout` takes. These differ once equal
    nodes are merged, so a skip connection also goes through a matrix, `I`."""

    def __init__(self, blocks: GraphBlocks, like: Tensor, muted: frozenset[Word]) -> None:
        self._blocks, self._like, self._muted = blocks, like, muted
        features = blocks.features
        self.x = self._values(features.toarray() if isinstance(features, csr_array) else features)
        self._operators: dict[str, Operator] = {}

    @property
    def n_graphs(self) -> int:
        return len(self._blocks.state_offsets) - 1

    @property
    def scales(self) -> Scales:
        matrices = self._blocks.matrices
        return Scales(matrices["A"], muted=self._muted, kinds=lambda kind: matrices[f"A[{kind}]"])

    @cached_property
    def owners(self) -> Tensor:
        """The graph of each row, which PyG calls `batch`."""
        return self._indices(owners_of(self._blocks.state_offsets))

    def entries(self, matrix: str) -> tuple[Tensor, Tensor]:
        """The positions of a matrix's entries as an `edge_index`, and their values."""
        stored = self._blocks.matrices[matrix]
        ends = np.stack([owners_of(stored.indptr), stored.indices])
        return self._indices(ends), self._values(stored.data)

    def gather(self, matrix: str, states: Tensor) -> Tensor:
        if matrix not in self._operators:
            stored = self._blocks.matrices[matrix]
            self._operators[matrix] = Operator(stored, like=self._like)
        return self._operators[matrix] @ states

    def attend(self, matrix: str, states: Tensor, own: Tensor, neighbour: Tensor) -> Tensor:
        """Row i averages the states j, with weights M_ij exp LeakyReLU(own_i + neighbour_j)."""
        (rows, columns), values = self.entries(matrix)
        scores = leaky_relu(own[rows, 0] + neighbour[columns, 0], ATTENTION_SLOPE)
        return attend(scores + values.log(), states, rows, columns, len(own))

    def readout(self, states: Tensor, how: Readout) -> Tensor:
        pooled = states.new_zeros(self.n_graphs, states.shape[1])
        if how == "max":
            owners = self.owners[:, None].expand_as(states)
            return pooled.fill_(-torch.inf).scatter_reduce(0, owners, states, "amax")
        counts, offsets = self._blocks.counts.astype(np.float64), self._blocks.state_offsets
        if how == "mean":
            counts /= np.add.reduceat(counts, offsets[:-1]).repeat(np.diff(offsets))
        return pooled.index_add(0, self.owners, states * self._values(counts)[:, None])

    def _values(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, dtype=self._like.dtype, device=self._like.device)

    def _indices(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, dtype=torch.int64, device=self._like.device)
