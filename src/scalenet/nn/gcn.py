"""The graph convolutional network of Kipf and Welling (2017)."""

from typing import final

from scalenet.nn.aggregate import Term
from scalenet.nn.linear_conv import LinearConv
from scalenet.nn.network import Layer, Network
from scalenet.scales.expression import DIRECTIONS


@final
class GCN(Network):
    """Each layer is M X W + b, with M the normalised matrix of the chosen direction."""

    name = "gcn"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        terms = [Term(DIRECTIONS[self.settings.direction])]
        return LinearConv(in_channels, out_channels, terms, self.settings)
