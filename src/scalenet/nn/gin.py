"""The Graph Isomorphism Network (Xu et al. 2019)."""

from itertools import pairwise
from typing import final

import torch
from torch import Tensor, nn

from scalenet.nn.affine import Affine
from scalenet.nn.graph_network import GraphNetwork
from scalenet.ops.graph_batch import GraphBatch
from scalenet.ops.rowwise import dropout
from scalenet.settings.graph_models import GraphSettings


@final
class GIN(GraphNetwork):
    """H' = MLP(H + A H) in each layer. The head reads the readouts of X and of every layer."""

    def __init__(
        self, n_features: int, n_outputs: int, settings: GraphSettings, generator: torch.Generator
    ) -> None:
        super().__init__(settings)
        widths = [n_features] + [settings.hidden] * settings.layers
        self.layers = nn.ModuleList(
            nn.Sequential(*_step(n_in, n_out, generator), *_step(n_out, n_out, generator))
            for n_in, n_out in pairwise(widths)
        )
        self.head = Affine(sum(widths), n_outputs, generator)

    def forward(self, batch: GraphBatch) -> Tensor:
        states = [batch.x]
        for mlp in self.layers:
            states.append(mlp(states[-1] + batch.gather("A", states[-1])))
        pooled = batch.readout(torch.cat(states, dim=1), self.settings.readout)
        if self.training and self.settings.dropout:
            pooled = dropout(pooled, self.settings.dropout, self.mask_generator)
        logits: Tensor = self.head(pooled)
        return logits


def _step(n_in: int, n_out: int, generator: torch.Generator) -> list[nn.Module]:
    return [Affine(n_in, n_out, generator), nn.BatchNorm1d(n_out), nn.ReLU()]
