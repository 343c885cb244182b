"""What layers and networks share: they name their matrices, and run on `(x, edge_index)`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from scalenet.errors import InputError
from scalenet.nn.initial import draw_weights
from scalenet.ops.block import Block
from scalenet.scales.chain import Chain
from scalenet.scales.matrix import Scales


class _SeenGraph(NamedTuple):
    edge_index: Tensor
    edge_weight: Tensor | None
    kind: tuple[int, torch.dtype, torch.device]
    block: Block


class GraphModule(nn.Module, ABC):
    """A module whose graph enters through a few fixed matrices."""

    _seen: _SeenGraph | None = None

    @abstractmethod
    def matrices(self, scales: Scales) -> list[Chain]:
        """The matrices that this module multiplies by, in the order in which it numbers them."""

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        draw_weights(self, generator)

    @contextmanager
    def in_own_precision(self, x: Tensor) -> Iterator[Tensor]:
        """Switches autocast off, since the sparse products add into one buffer of one type."""
        casting = torch.is_autocast_enabled(x.device.type)
        with torch.autocast(x.device.type, enabled=False):
            yield x.to(next(self.parameters()).dtype) if casting else x

    def block_for(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None) -> Block:
        """The matrices of this graph. The last graph's are kept, and recognised by content."""
        if edge_weight is not None and edge_weight.requires_grad:
            raise InputError("Edge weights are fixed, and get no gradient: detach them.")
        seen = self._seen
        kind = len(x), x.dtype, x.device
        same = seen and seen.kind == kind and all(map(_equal, seen[:2], (edge_index, edge_weight)))
        if seen is None or not same:
            chains = self.matrices(Scales(_adjacency(edge_index, edge_weight, len(x))))
            weights = None if edge_weight is None else edge_weight.clone()
            block = Block(chains, None, x.new_empty(0))
            seen = self._seen = _SeenGraph(edge_index.clone(), weights, kind, block)
        return seen.block

    def __getstate__(self) -> dict[str, object]:
        """A copied or saved module leaves the graph behind."""
        return {**self.__dict__, "_seen": None}


def _equal(a: Tensor | None, b: Tensor | None) -> bool:
    return a is b if a is None or b is None else a.device == b.device and torch.equal(a, b)


def _adjacency(edge_index: Tensor, edge_weight: Tensor | None, n_nodes: int) -> csr_array:
    """A repeated edge counts once; with weights, its weights add."""
    if edge_index.ndim != 2 or len(edge_index) != 2 or edge_index.is_floating_point():
        raise InputError("edge_index should hold integers, in the shape [2, number of edges].")
    ends = edge_index.cpu().numpy()
    if ends.size and not 0 <= ends.min() <= ends.max() < n_nodes:
        raise InputError(f"edge_index names a node outside the {n_nodes:,} rows of x.")
    weights = np.ones(ends.shape[1]) if edge_weight is None else edge_weight.double().cpu().numpy()
    if weights.shape != ends.shape[1:] or not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("edge_weight should hold one finite number, 0 or more, for each edge.")
    adjacency = csr_array((weights, ends.astype(np.int32)), shape=(n_nodes, n_nodes))
    adjacency.eliminate_zeros()
    if edge_weight is None:
        adjacency.data[:] = 1
    return adjacency
