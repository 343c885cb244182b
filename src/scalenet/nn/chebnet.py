"""ChebNet (Defferrard et al. 2016)."""

from functools import partial
from typing import final

from torch import Tensor

from scalenet.nn.network import Layer, Network
from scalenet.nn.polynomial import OWN, STEP, PolynomialConv, chebyshev_sum
from scalenet.ops.block import Block


@final
class ChebConv(PolynomialConv):
    """The sum of T_k(L) X W_k + b up to k = order.

    L is -M, the Laplacian I - M moved to the range [-1, 1]. Eq. 13 leaves it at I - M.
    """

    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        own = partial(block.multiply, OWN)

        def times(values: Tensor) -> Tensor:
            gathered = block.multiply(STEP, values)
            return own(values) - gathered if self.settings.definition == "paper" else -gathered

        return chebyshev_sum(self.transformed(x, block), times, own) + self.bias


@final
class ChebNet(Network):
    name = "chebnet"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        order = self.settings.order
        return ChebConv(in_channels, out_channels, self.settings, count=order + 1, hops=order)
