"""Digraph inception networks (Tong et al. 2020), and the ScaleNet paper's other weights for them.

All share one architecture, so that a difference between two is a difference between matrices.
"""

from typing import ClassVar, final

from scipy.sparse import csr_array
from torch import Tensor

from scalenet.nn.aggregate import SELF, LinearAggregate, Term
from scalenet.nn.network import Layer, Network
from scalenet.ops.block import Block
from scalenet.scales.chain import Chain
from scalenet.scales.proximity import Proximities, Weights
from scalenet.settings.models import Settings


@final
class InceptionConv(Layer):
    """S_1 X W + b at order 1. At order k, the sum of S_j X W_j + b_j from S_0 = I to S_k."""

    def __init__(
        self, in_channels: int, out_channels: int, settings: Settings, weights: Weights, union: bool
    ) -> None:
        super().__init__()
        self.settings, self._weights, self._union = settings, weights, union
        self._orders = range(0 if settings.order > 1 else 1, settings.order + 1)
        names = [f"S{order}" for order in self._orders]
        self.aggregate = LinearAggregate(in_channels, out_channels, [*map(Term, names)], names)

    def matrices(self, adjacency: csr_array) -> list[Chain]:
        graph, teleport = Proximities(adjacency, self.settings), self.settings.teleport
        return [
            graph.inception(order, self._weights, union=self._union, teleport=teleport)
            if order
            else graph.chain(SELF)
            for order in self._orders
        ]

    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        output: Tensor = self.aggregate(x, block)
        return output

    def extra_repr(self) -> str:
        return f"orders={list(self._orders)}, weights={self._weights!r}"


class _Inception(Network):
    entries: ClassVar[Weights]
    union: ClassVar[bool] = False

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        return InceptionConv(in_channels, out_channels, self.settings, self.entries, self.union)


@final
class DiG(_Inception):
    name, entries = "dig", "computed"


@final
class DiGib(_Inception):
    name, entries = "digib", "computed"


@final
class Uniform(_Inception):
    name, entries = "1ig", "uniform"


@final
class UniformIntersection(_Inception):
    name, entries = "1igi2", "uniform"


@final
class UniformUnion(_Inception):
    name, entries, union = "1igu2", "uniform", True


@final
class Random(_Inception):
    name, entries = "rig", "random"


@final
class RandomIntersection(_Inception):
    name, entries = "rigib", "random"


@final
class TwoPeaks(_Inception):
    name, entries = "rig-two-peaks", "two peaks"


@final
class ThreePeaks(_Inception):
    name, entries = "rig-three-peaks", "three peaks"
