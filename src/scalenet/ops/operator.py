"""A fixed linear map with a gradient."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, final

import numpy as np
import torch
from torch import Tensor

from scalenet.ops.kernels import Kernel, kernel_for
from scalenet.ops.plan import Matrix, cost, plan
from scalenet.scales.chain import Multiply, apply

FLOAT32 = torch.empty(0, dtype=torch.float32, device="cpu")
"""The default of `like`: a tensor whose type and device the operands share."""


def precision_of(like: Tensor) -> Any:
    return np.float64 if like.dtype == torch.float64 else np.float32


class Operator:
    """The product of `factors`, SciPy CSR or NumPy, of any shape. `operator @ x` applies it.

    The gradient multiplies by a stored transpose, as fast as the forward pass. An operator
    that will be used `once` is planned in less time, and stores no product of its factors.
    """

    def __init__(self, *factors: Matrix, like: Tensor = FLOAT32, once: bool = False) -> None:
        dtype, device = like.dtype, like.device
        cast = [factor.astype(precision_of(like), copy=False) for factor in factors]
        planned = plan(cast, device, once=once)
        self.shape: tuple[int, int] = (factors[0].shape[0], factors[-1].shape[1])
        self.cost = cost(planned, device)
        self._kernels = [kernel_for(factor, dtype, device) for factor in reversed(planned)]

    @cached_property
    def _transposed(self) -> list[Kernel]:
        return [kernel.transposed() for kernel in reversed(self._kernels)]

    def __matmul__(self, x: Tensor) -> Tensor:
        if not self._kernels:
            return x
        product: Tensor = _Product.apply(x, self, False)
        return product

    def multiply(self, x: Tensor, *, transposed: bool = False) -> Tensor:
        """The bare product, for use inside a custom gradient. The identity returns `x` itself."""
        return _through(self._transposed if transposed else self._kernels, x)

    def add_product(
        self, total: Tensor, x: Tensor, factor: float = 1, *, transposed: bool = False
    ) -> None:
        """`total += factor * self.multiply(x)`, with no large temporary for the last step."""
        kernels = self._transposed if transposed else self._kernels
        if kernels:
            kernels[-1].add_to(total, _through(kernels[:-1], x), factor)
        else:
            total.add_(x, alpha=factor)


@final
class TracedOperator(Operator):
    """For prediction on a view with a trace. `rows`, if given, are the last factor: each node's
    own, so that nothing has to be recorded for them."""

    def __init__(self, chain: Sequence[Matrix], rows: Matrix | None, multiply: Multiply) -> None:
        def kernel(x: Tensor) -> Tensor:
            table = x.detach().cpu().numpy()
            table = table if rows is None else rows @ table
            return torch.from_numpy(apply(chain, table, multiply)).to(x)

        factors = [*chain, *([] if rows is None else [rows])]
        # No cost, so that the order of a layer's products does not depend on the patch.
        self.shape, self.cost, self._kernel = (factors[0].shape[0], factors[-1].shape[1]), 0, kernel

    def __matmul__(self, x: Tensor) -> Tensor:
        return self._kernel(x)

    def multiply(self, x: Tensor, *, transposed: bool = False) -> Tensor:
        return self._kernel(x)

    def add_product(
        self, total: Tensor, x: Tensor, factor: float = 1, *, transposed: bool = False
    ) -> None:
        total.add_(self._kernel(x), alpha=factor)


def _through(kernels: Sequence[Kernel], x: Tensor) -> Tensor:
    for kernel in kernels:
        x = kernel(x)
    return x


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(x: Tensor, operator: Operator, transposed: bool) -> Tensor:
        return operator.multiply(x, transposed=transposed)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        _, ctx.operator, ctx.transposed = inputs

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return _Product.apply(gradients[0], ctx.operator, not ctx.transposed), None, None
