"""GraphSAGE (Hamilton et al. 2017), on whole neighbourhoods."""

from typing import final

from scalenet.nn.aggregate import SELF, Term
from scalenet.nn.linear_conv import LinearConv
from scalenet.nn.network import Layer, Network
from scalenet.scales.expression import DIRECTIONS


@final
class SAGE(Network):
    """Each layer is M X W + X W' + b. M takes the mean; Table VI's sum is no normalisation."""

    name = "sage"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        terms = [Term(DIRECTIONS[self.settings.direction]), Term(SELF)]
        return LinearConv(in_channels, out_channels, terms, self.settings)
