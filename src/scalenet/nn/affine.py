"""An affine map that also works with a leading dimension of runs."""

import math

import torch
from torch import Tensor, nn


class Affine(nn.Module):
    """`x W + b`, with x of shape [rows, in] or, once stacked, [runs, rows, in].

    The first weights are those that `torch.nn.Linear` would draw from the same generator or,
    with `xavier`, a Xavier-uniform W drawn in float64 and b = 0.
    """

    def __init__(
        self, n_in: int, n_out: int, generator: torch.Generator, *, xavier: bool = False
    ) -> None:
        super().__init__()
        bias = torch.zeros(1, n_out)
        if xavier:
            weight = torch.empty(n_in, n_out, dtype=torch.float64)
            nn.init.xavier_uniform_(weight, generator=generator)
        else:
            bound = 1 / math.sqrt(n_in)
            weight = torch.empty(n_out, n_in).uniform_(-bound, bound, generator=generator).T
            bias.uniform_(-bound, bound, generator=generator)
        self.weight = nn.Parameter(weight.contiguous())
        self.bias = nn.Parameter(bias)

    def forward(self, x: Tensor) -> Tensor:
        return (torch.addmm if x.dim() == 2 else torch.baddbmm)(self.bias, x, self.weight)

    def linear(self, x: Tensor) -> Tensor:
        """`x W` alone, for a model that adds the bias after propagating."""
        return (torch.mm if x.dim() == 2 else torch.bmm)(x, self.weight)
