"""The plainest layer: a weighted sum of scales, each with its own affine map."""

from collections.abc import Sequence
from typing import final

from scipy.sparse import csr_array
from torch import Tensor

from scalenet.nn.aggregate import LinearAggregate, Term
from scalenet.nn.network import Layer
from scalenet.ops.block import Block
from scalenet.scales.chain import Chain
from scalenet.scales.matrix import Scales
from scalenet.settings.network import MatrixSettings


@final
class LinearConv(Layer):
    """The sum of c (M X W + b) over `terms`. Its network draws the weights."""

    def __init__(
        self, in_channels: int, out_channels: int, terms: Sequence[Term], settings: MatrixSettings
    ) -> None:
        super().__init__()
        self.scales, self.settings = [term.scale for term in terms], settings
        self.aggregate = LinearAggregate(in_channels, out_channels, terms, self.scales)

    def matrices(self, adjacency: csr_array) -> list[Chain]:
        scales = Scales(adjacency, self.settings)
        return [scales.chain(scale) for scale in self.scales]

    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        output: Tensor = self.aggregate(x, block)
        return output

    def extra_repr(self) -> str:
        return f"scales={self.scales}"
