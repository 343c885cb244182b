"""bias + sum of c M x W over a layer's matrices, as one step of autograd."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from scalenet.ops.buffers import empty, is_large, product
from scalenet.ops.operator import Operator

# Each saves a little time in the gradient, and on a large graph costs much memory.
_MOST_LARGE_TABLES_KEPT = 3


def propagate(
    x: Tensor | None,
    operators: Sequence[Operator],
    weights: Sequence[Tensor],
    coefficients: Sequence[float],
    bias: Tensor,
) -> Tensor:
    """With `x` None, the operators already hold the input as their last factor."""
    keep = torch.is_grad_enabled()
    total: Tensor = _Propagate.apply(x, operators, coefficients, keep, bias, *weights)
    return total


def _costs(operator: Operator, weight: Tensor) -> tuple[float, float]:
    """Multiply-adds for (M x) W and for M (x W)."""
    (n_out, n_in), (d_in, d_out) = operator.shape, weight.shape
    return (
        operator.cost * d_in + n_out * d_in * d_out,
        operator.cost * d_out + n_in * d_in * d_out,
    )


class _Propagate(torch.autograd.Function):
    """Each term takes the cheaper order, and all of them add into one buffer."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor | None,
        operators: Sequence[Operator],
        coefficients: Sequence[float],
        keep: bool,
        bias: Tensor,
        *weights: Tensor,
    ) -> Tensor:
        total = empty((operators[0].shape[0], len(bias)), bias).copy_(bias)
        kept: list[Tensor | None] = [None] * len(weights)
        for k, (operator, weight, c) in enumerate(
            zip(operators, weights, coefficients, strict=True)
        ):
            if x is None:
                operator.add_product(total, weight, c)
                continue
            gather_first, transform_first = _costs(operator, weight)
            if gather_first > transform_first:
                operator.add_product(total, product(x, weight), c)
                continue
            gathered = operator.multiply(x)
            total.addmm_(gathered, weight, alpha=c)
            # On a tie the gradient is as cheap from x, which is held anyway.
            room = k < _MOST_LARGE_TABLES_KEPT or not is_large(gathered.shape, gathered)
            if gather_first < transform_first and keep and room:
                kept[k] = gathered
            del gathered
        ctx.terms = list(zip(operators, coefficients, strict=True))
        ctx.save_for_backward(x, *weights, *kept)
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        gradient = gradients[0].contiguous()
        x, *saved = ctx.saved_tensors
        weights, kept = saved[: len(ctx.terms)], saved[len(ctx.terms) :]
        x_gradient = empty(x.shape, x).zero_() if ctx.needs_input_grad[0] else None
        weight_gradients = []
        for (operator, c), weight, gathered in zip(ctx.terms, weights, kept, strict=True):
            if gathered is not None:
                weight_gradient = gathered.T @ gradient
                if x_gradient is not None:
                    operator.add_product(
                        x_gradient, product(gradient, weight.T), c, transposed=True
                    )
            else:
                scattered = operator.multiply(gradient, transposed=True)
                weight_gradient = scattered if x is None else x.T @ scattered
                if x_gradient is not None:
                    x_gradient.addmm_(scattered, weight.T, alpha=c)
                del scattered
            if c != 1:
                shared = weight_gradient is gradient
                weight_gradient = weight_gradient * c if shared else weight_gradient.mul_(c)
            weight_gradients.append(weight_gradient)
        return x_gradient, None, None, None, gradient.sum(0), *weight_gradients
