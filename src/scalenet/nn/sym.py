"""DGCN (Tong et al. 2020), which the ScaleNet paper calls Sym, and its uniform-weight twin."""

from typing import ClassVar, final

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from scalenet.nn.network import Layer, Network
from scalenet.ops.block import Block
from scalenet.scales.chain import Chain
from scalenet.scales.proximity import Proximities
from scalenet.settings.network import MatrixSettings


@final
class SymConv(Layer):
    """[S_1 X W + b, S_in X W + b, S_out X W + b], with one W and one b."""

    def __init__(
        self, in_channels: int, out_channels: int, settings: MatrixSettings, uniform: bool
    ) -> None:
        super().__init__()
        self.settings, self._uniform = settings, uniform
        self.weight = nn.Parameter(torch.empty(in_channels, out_channels))
        self.bias = nn.Parameter(torch.empty(out_channels))

    def matrices(self, adjacency: csr_array) -> list[Chain]:
        return Proximities(adjacency, self.settings).symmetric(uniform=self._uniform)

    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        values = block.transform(x, self.weight)
        gathered = [block.multiply(k, values) + self.bias for k in range(len(block.chains))]
        return torch.cat(gathered, dim=1)


class _ThreeViews(Network):
    parts = 3
    dropout_between_layers = False
    uniform: ClassVar[bool]

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        return SymConv(in_channels, out_channels, self.settings, self.uniform)

    def make_layers(self, widths: list[int]) -> list[Layer]:
        inputs = [widths[0], *(self.parts * width for width in widths[1:-1])]
        return [self.make_layer(*sizes) for sizes in zip(inputs, widths[1:], strict=True)]


@final
class Sym(_ThreeViews):
    name, uniform = "sym", False


@final
class UniformSym(_ThreeViews):
    name, uniform = "1ym", True
