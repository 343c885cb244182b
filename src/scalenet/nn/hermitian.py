"""Networks whose matrix and states are complex or quaternion, with real weights.

A state holds its parts side by side: [Re, Im], or [1, i, j, k]. The real features X enter as
(1 + i) X or (1 + i + j + k) X, and the bias likewise; a tensor of one part stands for that.
"""

from collections.abc import Callable
from functools import partial
from typing import final

import torch
from scipy.sparse import csr_array
from torch import Tensor

from scalenet.nn.network import Layer, Network
from scalenet.nn.polynomial import OWN, STEP, PolynomialConv, chebyshev_sum
from scalenet.ops.block import Block
from scalenet.scales import hermitian
from scalenet.scales.chain import Chain
from scalenet.scales.matrix import Scales
from scalenet.settings.models import Settings

_Build = Callable[[csr_array], list[Chain]]
# Of the units 1, i, j, k, number a times number b is _SIGNS[a][b] times number a ^ b.
_SIGNS = ((1, 1, 1, 1), (1, -1, 1, -1), (1, -1, -1, 1), (1, 1, -1, -1))


@final
class HermitianConv(PolynomialConv):
    """H Z W + b; or with an `order`, the sum of T_k(-H) Z W_k + b up to k = order."""

    def __init__(
        self, sizes: tuple[int, int], settings: Settings, build: _Build, parts: int, order: int = 0
    ) -> None:
        super().__init__(*sizes, settings, count=order + 1, hops=max(1, order))
        self._build, self._parts, self.scales = build, parts, ()

    def matrices(self, scales: Scales) -> list[Chain]:
        return [scales.chain("I"), *self._build(scales.adjacency)]

    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        parts = 1 if x is None else x.shape[1] // self.in_channels
        stacked = None if x is None else x.reshape(-1, self.in_channels)
        terms = [t.unflatten(0, (-1, parts)) for t in self.transformed(stacked, block)]
        if len(terms) == 1:
            total = self._times_h(block, 1, terms[0])
        else:
            times, own = partial(self._times_h, block, -1), partial(_each_part, block, OWN)
            total = chebyshev_sum(terms, times, own)
        return (total + self.bias).flatten(1)

    def _times_h(self, block: Block, sign: int, z: Tensor) -> Tensor:
        """`sign` times the Hamilton product H z, for z of the shape [nodes, parts, width]."""
        products = [_each_part(block, k, z).unbind(1) for k in range(STEP, len(block.chains))]
        totals = []
        for part in range(self._parts):
            total = products[0][part % z.shape[1]]
            for unit, product in enumerate(products[1:], start=1):
                other = unit ^ part
                total = total.add(product[other % z.shape[1]], alpha=_SIGNS[unit][other])
            totals.append(total)
        joined = torch.stack(totals, dim=1)
        return joined if sign == 1 else -joined


def _each_part(block: Block, matrix: int, z: Tensor) -> Tensor:
    return torch.unflatten(block.multiply(matrix, z.flatten(1)), 1, z.shape[1:])


class _ComplexNetwork(Network):
    parts = 2
    dropout_between_layers = False

    def activate(self, x: Tensor) -> Tensor:
        """The complex ReLU keeps the numbers whose real part is not negative."""
        z = torch.unflatten(x, 1, (2, -1))
        return (z * (z[:, :1] >= 0).to(z.dtype)).flatten(1)


@final
class MagNet(_ComplexNetwork):
    """A Chebyshev filter of the magnetic Laplacian (Zhang et al. 2021)."""

    name = "magnet"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        build, order = partial(hermitian.magnetic, q=self.settings.q), self.settings.order
        return HermitianConv((in_channels, out_channels), self.settings, build, self.parts, order)


@final
class SigMaNet(_ComplexNetwork):
    """A GCN on the sign-magnetic matrix (Fiorini et al. 2023)."""

    name = "sigmanet"

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        build = hermitian.sign_magnetic
        return HermitianConv((in_channels, out_channels), self.settings, build, self.parts)


@final
class QuaNet(Network):
    """A GCN on the quaternionic matrix, with a ReLU on each part (Fiorini et al. 2024)."""

    name = "quanet"
    parts = 4
    dropout_between_layers = False

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        build = hermitian.quaternionic
        return HermitianConv((in_channels, out_channels), self.settings, build, self.parts)
