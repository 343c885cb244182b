"""Working out which rows each layer has to compute, so that no other row is computed.

Two things shrink a layer, both exactly. A loss on some nodes needs only their receptive field.
And nodes whose rows agree in every matrix have the same state in every layer, unless dropout
tells them apart, so one row can stand for them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

from scalenet.graph import Features, Indices, united
from scalenet.ops.block import Block
from scalenet.ops.compress import twin_rows
from scalenet.ops.operator import FLOAT32, Operator
from scalenet.scales.chain import Chain, selection

# A cut that keeps more than this share is not made: whole layers share one set of operators.
_WORTH_CUTTING = 0.9


@dataclass(frozen=True, eq=False)
class Flow:
    """The way from the features to the states of some target nodes."""

    blocks: Sequence[Block]
    picks: Sequence[Operator] = ()
    """For each layer, takes the last layer's rows from its own."""
    to_targets: Operator | None = None
    """Takes one row a target from the last layer's rows."""
    twins: tuple[Operator, Operator] | None = None
    """From all merged rows to one row a node, and back."""

    def pick(self, layer: int, state: Tensor) -> Tensor:
        return self.picks[layer] @ state if self.picks else state

    def targets(self, state: Tensor) -> Tensor:
        return state if self.to_targets is None else self.to_targets @ state

    def over_nodes(self, function: Callable[[Tensor], Tensor], state: Tensor) -> Tensor:
        """Apply a function that takes statistics over rows, counting each node once."""
        if self.twins is None:
            return function(state)
        spread, merge = self.twins
        return merge @ function(spread @ state)


@dataclass(frozen=True, eq=False)
class Request:
    targets: Indices
    all_rows: bool = False
    """Compute every node in every layer, as batch statistics need."""


class Router:
    """Makes the flows of one network on one graph. Equal blocks are built once.

    With `square`, no row is cut or merged, so that a layer can feed a matrix its own output.
    """

    def __init__(
        self,
        chains: Sequence[Chain],
        features: Features,
        depth: int,
        *,
        merge_twins: bool,
        square: bool = False,
        like: Tensor = FLOAT32,
    ) -> None:
        self._chains, self._features, self._depth = chains, features, depth
        self._square, self._like = square, like
        self._blocks: dict[tuple[bytes, bytes | None], Block] = {}
        n_nodes = features.shape[0]
        self._nodes = self._row_of = np.arange(n_nodes)
        self._twins = None
        if merge_twins and not square:
            nodes, row_of = twin_rows(list(chains))
            if len(nodes) <= _WORTH_CUTTING * n_nodes:
                self._nodes, self._row_of = nodes, row_of
                self._twins = self._selector(row_of, len(nodes)), self._selector(nodes, n_nodes)
        self._all_rows = np.arange(len(self._nodes))

    def flows(self, *requests: Request) -> list[Flow]:
        """One flow a request. They share their first block, so its output serves them all."""
        wanted = [self._rows_by_layer(request) for request in requests]
        first = self._rounded_up(united(*(rows[0] for rows in wanted)))
        return [
            self._flow(request.targets, [first, *rows[1:]])
            for request, rows in zip(requests, wanted, strict=True)
        ]

    def _rows_by_layer(self, request: Request) -> list[Indices]:
        if request.all_rows or self._square:
            return [self._all_rows] * self._depth
        target_rows = united(self._row_of[request.targets])
        layers = [self._rounded_up(target_rows)]
        while len(layers) < self._depth:
            layers.insert(0, self._rows_before(layers[0], target_rows))
        return layers

    def _rows_before(self, rows: Indices, target_rows: Indices) -> Indices:
        """What `rows` read, and the targets, whose state in every layer reaches COMB2."""
        if rows is self._all_rows:
            return rows
        read = [self._row_of[cut(chain, self._nodes[rows])[1]] for chain in self._chains]
        return self._rounded_up(united(target_rows, *read))

    def _rounded_up(self, rows: Indices) -> Indices:
        return self._all_rows if len(rows) > _WORTH_CUTTING * len(self._all_rows) else rows

    def _flow(self, targets: Indices, layers: list[Indices]) -> Flow:
        blocks = [self._block(*pair) for pair in zip(layers, [None, *layers[:-1]], strict=True)]
        last = layers[-1]
        picks = [self._selector(np.searchsorted(rows, last), len(rows)) for rows in layers]
        to_targets = self._selector(np.searchsorted(last, self._row_of[targets]), len(last))
        return Flow(blocks, picks, to_targets, self._twins)

    def _block(self, rows: Indices, inputs: Indices | None) -> Block:
        key = rows.tobytes(), None if inputs is None else inputs.tobytes()
        if key not in self._blocks:
            chains = [self._restricted(chain, rows, inputs) for chain in self._chains]
            features = self._features if inputs is None else None
            self._blocks[key] = Block(chains, features, self._like)
        return self._blocks[key]

    def _restricted(self, chain: Chain, rows: Indices, inputs: Indices | None) -> Chain:
        """From the rows `inputs` of the layer before, or from every node's features, to `rows`."""
        n_nodes = len(self._row_of)
        if len(rows) == n_nodes:
            return chain
        factors, read = cut(chain, self._nodes[rows])
        if inputs is None:
            return (*factors, selection(read, n_nodes))
        return (*factors, selection(np.searchsorted(inputs, self._row_of[read]), len(inputs)))

    def _selector(self, positions: Indices, n_rows: int) -> Operator:
        return Operator(selection(positions, n_rows), like=self._like)


def cut(chain: Chain, rows: Indices) -> tuple[Chain, Indices]:
    """The chain's `rows`, without the columns that are then empty; and the columns that remain."""
    factors = []
    for factor in chain:
        part = factor[rows]
        used = np.zeros(part.shape[1], bool)
        used[part.indices] = True
        renumbered = (np.cumsum(used, dtype=part.indices.dtype) - 1)[part.indices]
        rows = np.flatnonzero(used)
        factors.append(csr_array((part.data, renumbered, part.indptr), (part.shape[0], len(rows))))
    return tuple(factors), rows
