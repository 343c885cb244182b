"""Steps between layers whose stock versions cost more than the layer itself on a CPU."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from scalenet.ops.buffers import empty, is_large, tiles

_SMALLEST_NORM = 1e-12  # as in torch.nn.functional.normalize
_LEVELS = 2**16


def dropout(x: Tensor, rate: float, generator: torch.Generator | None = None) -> Tensor:
    """Inverted dropout, with four decisions from each 64-bit draw on the generator's device."""
    kept_levels = max(1, round((1 - rate) * _LEVELS))
    device = x.device if generator is None else generator.device

    def draw(part: Tensor) -> Tensor:
        words = torch.empty((part.numel() + 3) // 4, dtype=torch.int64, device=device)
        words.random_(-(2**63), None, generator=generator)
        draws = words.view(torch.int16)[: part.numel()].view(part.shape)
        return (draws >= _LEVELS // 2 - kept_levels).view(torch.uint8)

    if x.ndim == 2 and is_large(x.shape, x):
        dropped: Tensor = _Gate.apply(x, draw, _LEVELS / kept_levels)
        return dropped
    return x * draw(x).to(x.device).to(x.dtype).mul_(_LEVELS / kept_levels)


def relu(x: Tensor) -> Tensor:
    if not is_large(x.shape, x):
        return x.relu()
    if not (x.requires_grad and torch.is_grad_enabled()):
        return torch.clamp_min(x, 0, out=empty(x.shape, x))
    positive: Tensor = _Gate.apply(x, lambda part: torch.from_numpy(part.detach().numpy() > 0), 1)
    return positive


def unit_rows(x: Tensor) -> Tensor:
    """Each row divided by its length."""
    unit: Tensor = _UnitRows.apply(x)
    return unit


def maximum(states: Sequence[Tensor]) -> Tensor:
    """The element-wise maximum. On a tie the gradient goes to the first."""
    largest: Tensor = _Maximum.apply(*states) if len(states) > 1 else states[0]
    return largest


class _Gate(torch.autograd.Function):
    """x times `scale` where `choose` says so, else 0. It keeps a byte a cell for the gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, choose: Callable[[Tensor], Tensor], scale: float) -> Tensor:
        mask = torch.from_numpy(np.empty(x.shape, np.uint8))
        result = empty(x.shape, x)
        for rows in tiles(*x.shape):
            mask[rows] = choose(x[rows]).view(torch.uint8)
            _gate(x[rows], mask[rows], scale, result[rows])
        ctx.scale = scale
        ctx.save_for_backward(mask)
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        (gradient,), (mask,) = gradients, ctx.saved_tensors
        result = empty(gradient.shape, gradient)
        for rows in tiles(*gradient.shape):
            _gate(gradient[rows], mask[rows], ctx.scale, result[rows])
        return result, None, None


def _gate(x: Tensor, mask: Tensor, scale: float, out: Tensor) -> None:
    factors = mask.to(x.dtype)
    torch.mul(x, factors if scale == 1 else factors.mul_(scale), out=out)


class _UnitRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        scale = torch.linalg.vector_norm(x, dim=1, keepdim=True).clamp_min_(_SMALLEST_NORM)
        unit = torch.mul(x, scale.reciprocal_(), out=empty(x.shape, x))
        ctx.save_for_backward(unit, scale)
        return unit

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        (gradient,), (unit, scale) = gradients, ctx.saved_tensors
        buffer = torch.mul(gradient, unit, out=empty(unit.shape, unit))
        along = buffer.sum(1, keepdim=True)
        return torch.addcmul(gradient, unit, along, value=-1, out=buffer).mul_(scale)


class _Maximum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *states: Tensor) -> Tensor:
        largest = torch.maximum(states[0], states[1], out=empty(states[0].shape, states[0]))
        for state in states[2:]:
            torch.maximum(largest, state, out=largest)
        ctx.save_for_backward(largest, *states[:-1])
        return largest

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        largest, *states = ctx.saved_tensors
        remaining, shares = empty(largest.shape, largest).copy_(gradients[0]), []
        for state in states:
            share = torch.eq(state, largest, out=empty(state.shape, state)).mul_(remaining)
            remaining.sub_(share)
            shares.append(share)
        return *shares, remaining
