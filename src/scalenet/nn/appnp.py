"""APPNP (Gasteiger et al. 2019): a perceptron's output, spread by personalised PageRank."""

from typing import final

import torch
from torch import Tensor

from scalenet.nn.aggregate import SELF, Term
from scalenet.nn.linear_conv import LinearConv
from scalenet.nn.network import Layer, Network
from scalenet.nn.polynomial import OWN, STEP, PolynomialConv
from scalenet.ops.block import Block


@final
class PageRankConv(PolynomialConv):
    """P_0 = H_0 and P_k = (1 - a) M P_(k-1) + a H_k, where H_k = X W_k + b and a is `teleport`.

    All steps share one W. In Table VI each has its own.
    """

    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        starts = [values + self.bias for values in self.transformed(x, block)]
        state, *restarts = starts if len(starts) > 1 else starts * (self.hops + 1)
        for restart in restarts:
            spread = block.multiply(STEP, state)
            state = torch.lerp(spread, block.multiply(OWN, restart), self.settings.teleport)
        return state


@final
class APPNP(Network):
    """Only the last layer reads the graph."""

    name = "appnp"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        return LinearConv(in_channels, out_channels, [Term(SELF)], self.settings)

    def make_layers(self, widths: list[int]) -> list[Layer]:
        steps = self.settings.steps
        count = steps + 1 if self.settings.definition == "paper" else 1
        last = PageRankConv(widths[-2], widths[-1], self.settings, count=count, hops=steps)
        return [*super().make_layers(widths[:-1]), last]
