"""Feeding a graph network batches of graphs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from scalenet.graph import Indices
from scalenet.nn.graph_network import GraphNetwork
from scalenet.ops.graph_batch import GraphBatch
from scalenet.ops.graph_blocks import GraphBlocks
from scalenet.ops.operator import precision_of
from scalenet.scales.expression import DIRECTIONS, kind_of, parse
from scalenet.tasks.target import Examples
from scalenet.train.loop import Validation
from scalenet.train.objective import Objective
from scalenet.view import View

_GRAPHS_SCORED_AT_ONCE = 512


class GraphBatches:
    """The matrices that the network asks for, built once for all of the graphs."""

    def __init__(self, network: GraphNetwork, view: View) -> None:
        assert view.offsets is not None
        self.network, self.like, self._muted = network, next(network.parameters()), view.muted
        settings, edges = network.settings, view.adjacency
        if "direction" in settings.entry.options:
            edges = view.scales.built(DIRECTIONS[settings.direction])
        words = (word for scale in network.scales for word in parse(scale).words)
        kinds = {kind_of(letter) for word in words for letter in word} - {""}
        matrices = network.matrices(edges) | {f"A[{it}]": view.kinds.matrix(it) for it in kinds}
        blocks = GraphBlocks.of_nodes(view.features, view.offsets, matrices)
        blocks = blocks.merged() if network.merges else blocks
        precision = precision_of(self.like)
        matrices = {name: matrix.astype(precision) for name, matrix in blocks.matrices.items()}
        self.blocks = replace(blocks, matrices=matrices)

    def batch(self, graphs: Indices) -> GraphBatch:
        return GraphBatch(self.blocks.take(graphs), self.like, self._muted)

    def for_scoring(self, graphs: Indices) -> Iterator[GraphBatch]:
        """These may be larger than those of training."""
        most = max(_GRAPHS_SCORED_AT_ONCE, self.network.settings.batch_size)
        return map(self.batch, _cut(graphs, most))

    @torch.no_grad()
    def outputs(self, batches: Iterable[GraphBatch]) -> Tensor:
        self.network.eval()
        return torch.cat([self.network(batch) for batch in batches])


class ShuffledGraphs(GraphBatches):
    """The `Batches` of a training."""

    def __init__(self, network: GraphNetwork, view: View, val: Examples) -> None:
        super().__init__(network, view)
        self._train = Objective(view.target, view.known, network.settings, self.like)
        self._val = Objective(view.target, val, network.settings, self.like)
        self._orders = shuffles(len(self._train), network.settings.seed)
        self._val_batches = list(self.for_scoring(val.rows)) if len(val) else []

    def losses(self) -> Iterator[Tensor]:
        self.network.train()
        for chosen in _cut(next(self._orders), self.network.settings.batch_size):
            batch = self.batch(self._train.rows[chosen])
            # Batch norm cannot take statistics from one node.
            if self.network.training != (several := len(batch.x) > 1):
                self.network.train(several)
            yield self._train.loss(self.network(batch), chosen)

    def validate(self) -> Validation | None:
        return self._val.validation(self.outputs(self._val_batches)) if self._val else None


def shuffles(count: int, seed: int) -> Iterator[Indices]:
    """The order of the training graphs in each epoch."""
    generator = np.random.default_rng(seed)
    while True:
        yield generator.permutation(count)


def _cut(order: Indices, most: int) -> list[Indices]:
    """Equal parts, so that the last step does not rest on a graph or two."""
    return np.array_split(order, -(-len(order) // most))
