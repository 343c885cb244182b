"""Torch's fused Adam step, without the optimiser class around it.

That class imports the compiler, which takes longer than a small fit, and its bookkeeping is a
tenth of an epoch on a small graph.
"""

from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor
from torch.optim.adam import adam

_adam = partial(adam, fused=True, beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False)


class Adam:
    """With coupled weight decay."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        self._weight_decay = weight_decay
        self._slots = [
            (p, torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in parameters
            if p.requires_grad
        ]

    def state(self) -> list[Tensor]:
        """Its own tensors, not copies."""
        return [tensor for _, *tensors in self._slots for tensor in tensors]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update each parameter that has a gradient, and clear that gradient."""
        slots = [(*slot, slot[0].grad) for slot in self._slots if slot[0].grad is not None]
        parameters, means, squares, steps, gradients = map(list, zip(*slots, strict=True))
        decay = self._weight_decay
        _adam(
            parameters, gradients, means, squares, [], steps, lr=learning_rate, weight_decay=decay
        )
        for parameter in parameters:
            parameter.grad = None
