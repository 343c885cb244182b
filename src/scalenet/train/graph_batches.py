"""Training a graph network on shuffled batches of graphs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from scalenet.graph import Indices
from scalenet.nn.graph_network import GraphNetwork
from scalenet.ops.graph_batch import SparseBatch
from scalenet.ops.graph_blocks import GraphBlocks
from scalenet.scales.expression import DIRECTIONS
from scalenet.scales.laplacian import step_matrix
from scalenet.scales.matrix import Scales
from scalenet.settings.graph_models import graph_entry
from scalenet.settings.network import MatrixSettings
from scalenet.train.graph_model import GraphData
from scalenet.train.loop import Validation
from scalenet.train.metrics import class_weights, score

_GRAPHS_SCORED_AT_ONCE = 512


def blocks_for(network: GraphNetwork, data: GraphData) -> GraphBlocks:
    """The matrices that the network asks for, built once for all of the graphs."""
    settings, edges = network.settings, data.adjacency
    if "direction" in graph_entry(settings.model).options:
        edges = Scales(edges, MatrixSettings()).built(DIRECTIONS[settings.direction])
    matrices = {str(name): step_matrix(edges, name) for name in network.matrices}
    blocks = GraphBlocks.of_nodes(data.features, data.offsets, matrices)
    blocks = blocks.merged() if network.merges else blocks
    precision = np.float64 if next(network.parameters()).dtype == torch.float64 else np.float32
    return replace(blocks, matrices={k: m.astype(precision) for k, m in blocks.matrices.items()})


def batches(network: GraphNetwork, blocks: GraphBlocks, order: Indices) -> Iterator[SparseBatch]:
    """Batches for scoring, which may be larger than those of training."""
    for chosen in _cut(order, max(_GRAPHS_SCORED_AT_ONCE, network.settings.batch_size)):
        yield _batch(network, blocks, chosen)


@torch.no_grad()
def logits_of(network: GraphNetwork, parts: Iterable[SparseBatch]) -> Tensor:
    network.eval()
    return torch.cat([network(batch) for batch in parts])


def shuffles(train: Indices, seed: int) -> Iterator[Indices]:
    """The order of the training graphs in each epoch."""
    generator = np.random.default_rng(seed)
    while True:
        yield generator.permutation(train)


class MiniBatches:
    """A `Task`."""

    def __init__(
        self, network: GraphNetwork, data: GraphData, train: Indices, val: Indices
    ) -> None:
        self._network, self._settings = network, network.settings
        self._blocks = blocks_for(network, data)
        self._orders = shuffles(train, self._settings.seed)
        weight = next(network.parameters())
        self._labels = torch.as_tensor(data.labels, device=weight.device)
        weights = class_weights(data.labels[train], data.n_classes, self._settings.class_weight)
        self._weights = torch.as_tensor(weights / weights[data.labels[train]].mean()).to(weight)
        self._val = val
        self._val_batches = list(batches(network, self._blocks, val)) if len(val) else []

    def losses(self) -> Iterator[Tensor]:
        self._network.train()
        for chosen in _cut(next(self._orders), self._settings.batch_size):
            batch = _batch(self._network, self._blocks, chosen)
            # Batch norm cannot take statistics from one node.
            if self._network.training != (several := len(batch.x) > 1):
                self._network.train(several)
            yield self._loss(self._network(batch), chosen)

    def validate(self) -> Validation | None:
        if not len(self._val):
            return None
        logits = self.val_logits()
        labels, probabilities = self._labels[self._val].cpu(), logits.softmax(1).cpu()
        merit = score(self._settings.metric, labels.numpy(), probabilities.numpy())
        return Validation(self._loss(logits, self._val).item(), merit)

    def val_logits(self) -> Tensor:
        return logits_of(self._network, self._val_batches)

    def _loss(self, logits: Tensor, chosen: Indices) -> Tensor:
        # Not the weighted mean, which cancels the weights in a batch of one class.
        labels = self._labels[chosen]
        return cross_entropy(logits, labels, self._weights, reduction="sum") / len(chosen)


def _cut(order: Indices, most: int) -> list[Indices]:
    """Equal parts, so that the last step does not rest on a graph or two."""
    return np.array_split(order, -(-len(order) // most))


def _batch(network: GraphNetwork, blocks: GraphBlocks, chosen: Indices) -> SparseBatch:
    weight = next(network.parameters())
    return SparseBatch(blocks.take(chosen), weight.dtype, weight.device)
