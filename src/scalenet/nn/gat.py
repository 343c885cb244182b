"""The graph attention network of Velickovic et al. (2018), with one head."""

from typing import final

from scalenet.nn.network import Layer, Network
from scalenet.nn.scalenet import ScaleConv
from scalenet.scales.expression import DIRECTIONS


@final
class GAT(Network):
    """Each layer is (W_att * M) X W + b, where each row of W_att is a learnt softmax."""

    name = "gat"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        settings = self.settings
        return ScaleConv(
            in_channels,
            out_channels,
            scales=[DIRECTIONS[settings.direction]],
            loops=settings.loops,
            aggregation="gat",
            self_term=False,
            initialise=False,
        )
