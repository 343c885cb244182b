"""One small graph for each of many runs, padded to one shape for batched dense products."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import leaky_relu

from scalenet.graph import Indices
from scalenet.graph_set import owners_of
from scalenet.ops.graph_batch import ATTENTION_SLOPE
from scalenet.ops.graph_blocks import GraphBlocks
from scalenet.settings.graph_models import Readout

_MOST_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class StackedBatch:
    """Stands in for a `GraphBatch`, with tensors of [runs, rows, columns], some rows padding."""

    x: Tensor
    matrices: dict[str, Tensor]
    counts: Tensor
    """[runs, 1, state rows]"""

    def gather(self, matrix: str, states: Tensor) -> Tensor:
        return torch.bmm(self.matrices[matrix], states)

    def attend(self, matrix: str, states: Tensor, own: Tensor, neighbour: Tensor) -> Tensor:
        entries = self.matrices[matrix]
        scores = leaky_relu(own + neighbour.mT, ATTENTION_SLOPE)
        scores = scores.masked_fill(entries == 0, torch.finfo(scores.dtype).min)
        weights = entries * (scores - scores.detach().amax(dim=2, keepdim=True)).exp()
        totals = weights.sum(dim=2, keepdim=True)
        return torch.bmm(weights / totals.masked_fill(totals == 0, 1), states)

    def readout(self, states: Tensor, how: Readout) -> Tensor:
        if how == "max":
            return states.masked_fill(self.counts.mT == 0, -torch.inf).amax(dim=1, keepdim=True)
        sums = torch.bmm(self.counts, states)
        return sums if how == "sum" else sums / self.counts.sum(dim=2, keepdim=True)


class PaddedGraphs:
    """Every graph as dense float64 arrays of one shape. A batch is cut to its largest graph."""

    def __init__(self, blocks: GraphBlocks) -> None:
        inputs, states = blocks.feature_offsets, blocks.state_offsets
        self._inputs, self._states = np.diff(inputs), np.diff(states)
        n_features = blocks.features.shape[1]
        self._x = _pad(csr_array(blocks.features), inputs, np.zeros_like(inputs), n_features)
        self._matrices = {
            name: _pad(matrix.T.tocsr(), inputs, states, int(self._states.max()))
            for name, matrix in blocks.matrices.items()
        }
        self._counts = _pad(csr_array(blocks.counts[:, None]), states, np.zeros_like(states), 1).mT

    @staticmethod
    def can_hold(blocks: GraphBlocks) -> bool:
        inputs, states = np.diff(blocks.feature_offsets), np.diff(blocks.state_offsets)
        width = blocks.features.shape[1] + len(blocks.matrices) * int(states.max())
        return bool(len(inputs) * inputs.max() * width <= _MOST_CELLS)

    def batches(self, steps: Indices) -> Iterator[StackedBatch]:
        """A batch for each row of `steps`, which holds a graph for each run."""
        inputs, states = self._inputs[steps].max(axis=1), self._states[steps].max(axis=1)
        for chosen, m, n in zip(steps, inputs.tolist(), states.tolist(), strict=True):
            # NumPy copies such small slices in a third of torch's time.
            x, counts = map(torch.from_numpy, (self._x[chosen, :m], self._counts[chosen, :, :n]))
            cut = {k: torch.from_numpy(it[chosen, :m, :n]).mT for k, it in self._matrices.items()}
            yield StackedBatch(x, cut, counts)


def _pad(matrix: csr_array, rows: Indices, columns: Indices, width: int) -> NDArray[np.float64]:
    """Block g starts at `rows[g]` and `columns[g]`, and becomes slice g."""
    entries = matrix.tocoo()
    graphs = owners_of(rows)[entries.row]
    padded = np.zeros((len(rows) - 1, np.diff(rows).max(), width))
    padded[graphs, entries.row - rows[graphs], entries.col - columns[graphs]] = entries.data
    return padded
