"""What layers and networks share: they name their matrices, and run on `(x, edge_index)`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from scalenet.errors import InputError
from scalenet.nn.initial import draw_weights
from scalenet.ops.block import Block
from scalenet.scales.chain import Chain
from scalenet.scales.matrix import Scales

_INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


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
        if not (_is_dense(x) and x.ndim == 2 and x.is_floating_point()):
            raise InputError(f"x should be a float tensor of [nodes, channels], not {_shown(x)}.")
        casting = torch.is_autocast_enabled(x.device.type)
        with torch.autocast(x.device.type, enabled=False):
            yield x.to(next(self.parameters()).dtype) if casting else x

    def block_for(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None) -> Block:
        """The matrices of this graph. The last graph's are kept, and recognised by content."""
        _check_edges(edge_index, edge_weight)
        seen = self._seen
        kind = len(x), x.dtype, x.device
        same = (
            seen
            and seen.kind == kind
            and all(map(_equal, seen[:2], (edge_index, edge_weight), strict=True))
        )
        if seen is None or not same:
            adjacency = _adjacency(edge_index, edge_weight, len(x))
            chains = self.matrices(Scales(adjacency, ids=pd.RangeIndex(len(x))))
            weights = None if edge_weight is None else edge_weight.clone()
            block = Block(chains, None, x.new_empty(0))
            seen = self._seen = _SeenGraph(edge_index.clone(), weights, kind, block)
        return seen.block

    def __getstate__(self) -> dict[str, object]:
        """A copied or saved module leaves the graph behind."""
        return {**self.__dict__, "_seen": None}


def _equal(a: Tensor | None, b: Tensor | None) -> bool:
    return a is b if a is None or b is None else a.device == b.device and torch.equal(a, b)


def _is_dense(value: object) -> bool:
    return isinstance(value, Tensor) and value.layout == torch.strided


def _shown(value: object) -> str:
    if not isinstance(value, Tensor):
        return f"a {type(value).__name__}"
    return f"{'' if _is_dense(value) else 'sparse '}{value.dtype} of {list(value.shape)}"


def _check_edges(edge_index: Tensor, edge_weight: Tensor | None) -> None:
    shaped = _is_dense(edge_index) and edge_index.shape[:-1] == (2,)
    if not shaped or edge_index.dtype not in _INTEGERS:
        raise InputError(
            "edge_index should be a tensor of integers, in the shape [2, number of edges], "
            f"not {_shown(edge_index)}."
        )
    if edge_weight is None:
        return
    if not _is_dense(edge_weight) or edge_weight.shape != edge_index.shape[1:]:
        raise InputError(
            f"edge_weight should be a tensor of [{edge_index.shape[1]}], a number for each edge, "
            f"not {_shown(edge_weight)}."
        )
    if edge_weight.requires_grad:
        raise InputError("Edge weights are fixed, and get no gradient: detach them.")


def _adjacency(edge_index: Tensor, edge_weight: Tensor | None, n_nodes: int) -> csr_array:
    """A repeated edge counts once; with weights, its weights add."""
    ends = edge_index.cpu().numpy()
    if ends.size and not 0 <= ends.min() <= ends.max() < n_nodes:
        raise InputError(f"edge_index names a node outside the {n_nodes:,} rows of x.")
    weights = np.ones(ends.shape[1]) if edge_weight is None else edge_weight.double().cpu().numpy()
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("edge_weight should hold one finite number, 0 or more, for each edge.")
    adjacency = csr_array((weights, ends.astype(np.int32)), shape=(n_nodes, n_nodes))
    adjacency.eliminate_zeros()
    if edge_weight is None:
        adjacency.data[:] = 1
    return adjacency
