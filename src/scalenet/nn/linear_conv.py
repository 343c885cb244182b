"""The plainest layer: a weighted sum of scales, each with its own affine map."""

from collections.abc import Sequence

from torch import Tensor

from scalenet.nn.aggregate import LinearAggregate, Term
from scalenet.nn.network import Layer
from scalenet.ops.block import Block
from scalenet.scales.chain import Chain
from scalenet.scales.matrix import Scales
from scalenet.settings.network import MatrixSettings


class LinearConv(Layer):
    """The sum of c (M X W + b) over `terms`. Its network draws the weights."""

    def __init__(
        self, in_channels: int, out_channels: int, terms: Sequence[Term], settings: MatrixSettings
    ) -> None:
        super().__init__()
        self.scales, self.settings = [term.scale for term in terms], settings
        self.aggregate = LinearAggregate((in_channels, out_channels), terms, self.scales)

    def matrices(self, scales: Scales) -> list[Chain]:
        return list(map(scales.using(self.settings).chain, self.scales))

    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        output: Tensor = self.aggregate(x, block)
        return output
