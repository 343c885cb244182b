"""Exact outputs for every node of a large graph, one layer after another."""

from collections.abc import Sequence

from scalenet.graph import Features
from scalenet.nn.network import Network
from scalenet.ops.block import Block
from scalenet.ops.flow import Flow
from scalenet.scales.chain import Chain


def layer_by_layer(network: Network, chains: Sequence[Chain], features: Features) -> Flow:
    """A flow for one pass without gradients, which reads each entry once a layer.

    It stores no product and no transpose, and never copies the features. What is left is a few
    tables of one state a node, and those move to disk when memory is short.
    """
    weight = next(network.parameters())
    first = Block(chains, features, weight.dtype, weight.device, once=True)
    later = Block(chains, None, weight.dtype, weight.device, once=True)
    return Flow([first, *[later] * (network.settings.layers - 1)])
