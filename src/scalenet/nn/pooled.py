"""Modules that take an `edge_index`, as graph classifiers."""

from collections.abc import Callable
from typing import TypeAlias, final

import torch
from torch import Tensor, nn

from scalenet.errors import InputError
from scalenet.nn.affine import Affine
from scalenet.nn.graph_network import GraphNetwork
from scalenet.nn.scalenet import ScaleNet
from scalenet.ops.graph_batch import SparseBatch
from scalenet.scales.laplacian import StepMatrix
from scalenet.settings.graph_models import GraphSettings
from scalenet.settings.models import MODELS

ModuleFactory: TypeAlias = Callable[[int, int], nn.Module]
"""Makes a user's module from the numbers of features and of classes."""


@final
class PooledScaleNet(GraphNetwork):
    """head(readout(ReLU(ScaleNet(X))))."""

    def __init__(
        self, n_features: int, n_classes: int, settings: GraphSettings, generator: torch.Generator
    ) -> None:
        super().__init__(settings)
        options = settings.model_dump(include=set(MODELS["scalenet"].options))
        self.nodes = ScaleNet(n_features, settings.hidden, generator=generator, **options)
        self.head = Affine(settings.hidden, n_classes, generator)

    @property
    def matrices(self) -> tuple[StepMatrix, ...]:
        return ("A",)

    def forward(self, batch: SparseBatch) -> Tensor:
        self.nodes.mask_generator = self.mask_generator
        states = self.nodes(batch.x, *batch.entries("A")).relu()
        logits: Tensor = self.head(batch.readout(states, self.settings.readout))
        return logits


@final
class OwnModule(GraphNetwork):
    """A user's module with PyG's signature, `forward(x, edge_index, batch)`."""

    def __init__(self, module: nn.Module, n_classes: int, settings: GraphSettings) -> None:
        super().__init__(settings)
        self.module, self._n_classes = module, n_classes

    @property
    def matrices(self) -> tuple[StepMatrix, ...]:
        return ("A",)

    def forward(self, batch: SparseBatch) -> Tensor:
        logits: Tensor = self.module(batch.x, batch.entries("A")[0], batch.owners)
        if logits.shape != (wanted := (batch.n_graphs, self._n_classes)):
            raise InputError(
                f"{type(self.module).__name__} returned the shape {tuple(logits.shape)}. It should "
                f"return logits with a row a graph and a column a class, here {wanted}."
            )
        return logits
