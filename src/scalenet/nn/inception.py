"""Digraph inception networks (Tong et al. 2020), and the ScaleNet paper's other weights for them.

All share one architecture, so that a difference between two is a difference between matrices.
"""

from typing import final

from scalenet.nn.aggregate import SELF, Term
from scalenet.nn.linear_conv import LinearConv
from scalenet.nn.network import Layer, Network
from scalenet.scales.chain import Chain
from scalenet.scales.matrix import Scales
from scalenet.scales.proximity import Proximities, Weights
from scalenet.settings.models import Settings

# A model has the weights of the first of these that its name starts with.
_WEIGHTS: dict[str, Weights] = {
    "dig": "computed",
    "1ig": "uniform",
    "rig-two-peaks": "two peaks",
    "rig-three-peaks": "three peaks",
    "rig": "random",
}


@final
class InceptionConv(LinearConv):
    """S_1 X W + b at order 1. At order k, the sum of S_j X W_j + b_j from S_0 = I to S_k."""

    settings: Settings

    def __init__(self, in_channels: int, out_channels: int, settings: Settings) -> None:
        self._orders = range(0 if settings.order > 1 else 1, settings.order + 1)
        super().__init__(in_channels, out_channels, [Term(f"S{k}") for k in self._orders], settings)
        self.scales = ()

    def matrices(self, scales: Scales) -> list[Chain]:
        graph, name = (
            Proximities(scales.adjacency, self.settings, ids=scales.ids),
            self.settings.model,
        )
        weights = next(it for start, it in _WEIGHTS.items() if name.startswith(start))
        union, teleport = name.startswith("1igu"), self.settings.teleport
        return [
            graph.inception(k, weights, union=union, teleport=teleport) if k else graph.chain(SELF)
            for k in self._orders
        ]


@final
class Inception(Network):
    name = "dig"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        return InceptionConv(in_channels, out_channels, self.settings)
