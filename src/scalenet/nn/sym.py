"""DGCN (Tong et al. 2020), which the ScaleNet paper calls Sym, and its uniform-weight variant."""

from typing import final

import torch
from torch import Tensor, nn

from scalenet.nn.network import Layer, Network
from scalenet.ops.block import Block
from scalenet.scales.chain import Chain
from scalenet.scales.matrix import Scales
from scalenet.scales.proximity import Proximities
from scalenet.settings.models import Settings


@final
class SymConv(Layer):
    """[S_1 X W + b, S_in X W + b, S_out X W + b], with one W and one b."""

    def __init__(self, in_channels: int, out_channels: int, settings: Settings) -> None:
        super().__init__()
        self.settings, self._uniform = settings, settings.model == "1ym"
        self.weight = nn.Parameter(torch.empty(in_channels, out_channels))
        self.bias = nn.Parameter(torch.empty(out_channels))

    def matrices(self, scales: Scales) -> list[Chain]:
        return Proximities(scales.adjacency, self.settings).symmetric(uniform=self._uniform)

    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        values = block.transform(x, self.weight)
        gathered = [block.multiply(k, values) + self.bias for k in range(len(block.chains))]
        return torch.cat(gathered, dim=1)


@final
class Sym(Network):
    name = "sym"
    parts = 3
    dropout_between_layers = False

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        return SymConv(in_channels, out_channels, self.settings)

    def make_layers(self, widths: list[int]) -> list[Layer]:
        inputs = [widths[0], *(self.parts * width for width in widths[1:-1])]
        return [self.make_layer(*sizes) for sizes in zip(inputs, widths[1:], strict=True)]
