"""What the layers that apply a polynomial of one matrix share."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from scalenet.nn.aggregate import SELF, weight_matrices
from scalenet.nn.network import Layer
from scalenet.ops.block import Block
from scalenet.scales.chain import Chain
from scalenet.scales.expression import DIRECTIONS
from scalenet.scales.matrix import Scales
from scalenet.settings.models import Settings

OWN, STEP = 0, 1
"""The positions of I and of M among the layer's matrices."""


class PolynomialConv(Layer):
    """Has `count` weight matrices and a bias, and takes `hops` steps along its matrix M."""

    def __init__(
        self, in_channels: int, out_channels: int, settings: Settings, *, count: int, hops: int
    ) -> None:
        super().__init__()
        self.in_channels, self.settings, self.hops = in_channels, settings, hops
        self.scales = [DIRECTIONS[settings.direction]]
        self.weights = weight_matrices(count, in_channels, out_channels)
        self.bias = nn.Parameter(torch.empty(out_channels))

    def matrices(self, scales: Scales) -> list[Chain]:
        return list(map(scales.using(self.settings).chain, [SELF, *self.scales]))

    def transformed(self, x: Tensor | None, block: Block) -> list[Tensor]:
        """X W for each of the weight matrices."""
        return [block.transform(x, weight) for weight in self.weights.parameters(recurse=False)]


def chebyshev_sum(
    terms: Sequence[Tensor], times: Callable[[Tensor], Tensor], own: Callable[[Tensor], Tensor]
) -> Tensor:
    """The sum of T_k(L) terms[k], by Clenshaw's recurrence: one product with L a degree.

    `times` multiplies by L, and `own` by I.
    """
    current, previous = terms[-1], None
    for term in reversed(terms[1:-1]):
        following = term + 2 * times(current)
        current, previous = following if previous is None else following - previous, current
    total = own(terms[0]) + times(current)
    return total if previous is None else total - previous
