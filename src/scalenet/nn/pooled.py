"""Node networks and users' modules, as networks of whole graphs."""

from typing import final

import torch
from torch import Tensor, nn

from scalenet.errors import InputError
from scalenet.nn.affine import Affine
from scalenet.nn.graph_network import GraphNetwork
from scalenet.nn.scalenet import ScaleNet
from scalenet.ops.block import Block
from scalenet.ops.graph_batch import GraphBatch
from scalenet.settings.graph_models import GraphSettings
from scalenet.settings.models import MODELS


@final
class PooledScaleNet(GraphNetwork):
    """head(readout(ReLU(ScaleNet(X))))."""

    def __init__(
        self, n_features: int, n_outputs: int, settings: GraphSettings, generator: torch.Generator
    ) -> None:
        super().__init__(settings)
        options = settings.model_dump(include=set(MODELS["scalenet"].options))
        self.nodes = ScaleNet(n_features, settings.hidden, generator=generator, **options)
        self.head = Affine(settings.hidden, n_outputs, generator)
        self.scales = self.nodes.scales

    def forward(self, batch: GraphBatch) -> Tensor:
        self.nodes.mask_generator = self.mask_generator
        block = Block(self.nodes.matrices(batch.scales), None, batch.x)
        states = self.nodes.on_block(batch.x, block).relu()
        logits: Tensor = self.head(batch.readout(states, self.settings.readout))
        return logits


@final
class OwnModule(GraphNetwork):
    """A user's module with PyG's signature, `forward(x, edge_index, batch)`."""

    def __init__(self, module: nn.Module, n_outputs: int, settings: GraphSettings) -> None:
        super().__init__(settings)
        self.module, self._n_outputs = module, n_outputs

    def forward(self, batch: GraphBatch) -> Tensor:
        logits: Tensor = self.module(batch.x, batch.entries("A")[0], batch.owners)
        if logits.shape != (wanted := (batch.n_graphs, self._n_outputs)):
            raise InputError(
                f"{type(self.module).__name__} returned the shape {tuple(logits.shape)}. It should "
                f"return logits with a row a graph and a column an output, here {wanted}."
            )
        return logits
