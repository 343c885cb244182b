"""Steps between layers whose stock versions cost more than the layer itself on a CPU."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

_SMALLEST_NORM = 1e-12  # as in torch.nn.functional.normalize
_LEVELS = 2**16


def dropout(x: Tensor, rate: float, generator: torch.Generator | None = None) -> Tensor:
    """Inverted dropout that gets four decisions from each 64-bit draw."""
    words = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device)
    words.random_(-(2**63), None, generator=generator)
    draws = words.view(torch.int16)[: x.numel()].view(x.shape)
    kept_levels = max(1, round((1 - rate) * _LEVELS))
    keep = (draws >= _LEVELS // 2 - kept_levels).view(torch.uint8)
    return x * keep.to(x.dtype).mul_(_LEVELS / kept_levels)


def unit_rows(x: Tensor) -> Tensor:
    """Each row divided by its length."""
    unit: Tensor = _UnitRows.apply(x)
    return unit


def maximum(states: Sequence[Tensor]) -> Tensor:
    """The element-wise maximum. On a tie the gradient goes to the first."""
    largest: Tensor = _Maximum.apply(*states) if len(states) > 1 else states[0]
    return largest


class _UnitRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        scale = torch.linalg.vector_norm(x, dim=1, keepdim=True).clamp_min_(_SMALLEST_NORM)
        unit: Tensor = x * scale.reciprocal_()
        ctx.save_for_backward(unit, scale)
        return unit

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        (gradient,), (unit, scale) = gradients, ctx.saved_tensors
        buffer = gradient * unit
        along = buffer.sum(1, keepdim=True)
        return torch.addcmul(gradient, unit, along, value=-1, out=buffer).mul_(scale)


class _Maximum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *states: Tensor) -> Tensor:
        largest = reduce(torch.maximum, states)
        ctx.save_for_backward(largest, *states[:-1])
        return largest

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        largest, *states = ctx.saved_tensors
        remaining, shares = gradients[0].clone(), []
        for state in states:
            share = torch.eq(state, largest, out=torch.empty_like(largest)).mul_(remaining)
            remaining.sub_(share)
            shares.append(share)
        return *shares, remaining
