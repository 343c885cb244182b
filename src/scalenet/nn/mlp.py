"""A multi-layer perceptron: what the features say without the graph."""

from typing import final

from scalenet.nn.aggregate import SELF, Term
from scalenet.nn.linear_conv import LinearConv
from scalenet.nn.network import Layer, Network


@final
class MLP(Network):
    """Each layer is X W + b."""

    name = "mlp"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        return LinearConv(in_channels, out_channels, [Term(SELF)], self.settings)
